#include "job/transition.h"

#include <limits>
#include <utility>

namespace recur::jobs {
namespace {

constexpr Duration kLongestBackOff = 1h;

int clamped(int64_t count) {
    return static_cast<int>(std::clamp<int64_t>(count, std::numeric_limits<int>::min(),
                                                std::numeric_limits<int>::max()));
}

// Doubles with each failure. A snooze is not one.
Duration back_off(const Life& job) {
    const Duration longest = std::max(job.retry_delay, kLongestBackOff);
    const int64_t failures = int64_t{job.attempt} - job.extra_attempts;
    Duration delay = job.retry_delay;
    for (int n = 1; n < failures && delay > 0s && delay < longest; n++) {
        delay *= 2;
    }
    return std::min(delay, longest);
}

void end(Life& job, State state, WallTime now) {
    job.state = state;
    job.finished_at = now;
    job.blocked_by = kUnblocked;
}

void make_pending(Life& job, WallTime run_at) {
    job.state = State::pending;
    job.run_at = run_at;
    job.finished_at = std::nullopt;
}

void set_max_attempts(Life& job, int64_t count) {
    job.extra_attempts = clamped(int64_t{job.extra_attempts} + clamped(count) - job.max_attempts);
    job.max_attempts = clamped(count);
}

bool is_overdue(const Life& job, WallTime now) { return job.expires_at.value_or(kNever) <= now; }

bool start(Life& job, const Event& event, WallTime now) {
    if (job.blocked_by != kUnblocked || job.run_at > now) {
        return false;
    }
    if (is_overdue(job, now)) {
        end(job, State::expired, now);
    } else if (job.cancel_requested) {
        end(job, State::cancelled, now);
    } else if (job.attempt >= job.max_attempts) {
        // Only a row that was written by hand can be pending with no attempt left.
        end(job, State::failed, now);
    } else {
        job.state = State::running;
        job.attempt++;
        job.started_at = now;
        job.lease_expires_at = event.time;
    }
    return true;
}

// A pending job always has an attempt left, and one that has started has met its deadline.
void redefine(Life& job, const Event& event) {
    if (event.attempts) {
        job.max_attempts = clamped(
            std::max(int64_t{*event.attempts} + job.extra_attempts, int64_t{job.attempt} + 1));
    }
    if (!job.started_at) {
        job.run_at = event.time.value_or(job.run_at);
    }
    job.expires_at = job.started_at ? std::nullopt : event.deadline;
}

// Attempts are numbered on, since a number must never be a fencing token twice.
void renew(Life& job, const Event& event) {
    job.extra_attempts = job.attempt;
    job.started_at = std::nullopt;
    job.max_attempts = clamped(int64_t{job.attempt} + event.attempts.value_or(1));
    job.run_at = event.time.value_or(job.run_at);
    job.expires_at = event.deadline;
}

bool from_pending(Life& job, const Event& event, WallTime now) {
    switch (event.kind) {
        case Event::block:
            job.blocked_by = event.blocker;
            return event.blocker != kUnblocked;
        case Event::release:
            job.run_at = job.run_at <= now ? event.time.value_or(job.run_at) : job.run_at;
            return std::exchange(job.blocked_by, kUnblocked) != jobs::kUnblocked;
        case Event::start:
            return start(job, event, now);
        case Event::cancel:
            end(job, State::cancelled, now);
            return true;
        case Event::expire:
            end(job, State::expired, now);
            return is_overdue(job, event.time.value_or(now));
        case Event::skip:
            end(job, State::skipped, now);
            return true;
        case Event::redefine:
            redefine(job, event);
            return true;
        case Event::renew:
            renew(job, event);
            return true;
        default:
            return false;
    }
}

void fail(Life& job, const Event& event, Effects& effects, WallTime now) {
    effects.record_error = true;
    if (job.cancel_requested) {
        end(job, State::cancelled, now);
    } else if (event.kind == Event::give_up || !job.can_go_on || job.attempt >= job.max_attempts) {
        end(job, State::failed, now);

    } else {
        make_pending(job, std::max(add(now, back_off(job)), event.time.value_or(kLongAgo)));
    }
}

bool from_running(Life& job, const Event& event, Effects& effects, WallTime now) {
    switch (event.kind) {
        case Event::extend_lease:
            return std::exchange(job.lease_expires_at, event.time) && event.time;
        case Event::succeed:
            end(job, State::succeeded, now);
            break;
        case Event::snooze:
            set_max_attempts(job, int64_t{job.max_attempts} + 1);
            make_pending(job, event.time.value_or(now));
            break;
        case Event::fail:
        case Event::give_up:
            fail(job, event, effects, now);
            break;
        case Event::refund:
            make_pending(job, job.run_at);
            job.started_at = --job.attempt > 0 || job.has_position ? job.started_at : std::nullopt;
            break;
        case Event::cancel:
            end(job, State::cancelled, now);
            break;
        default:
            return false;
    }
    job.lease_expires_at = std::nullopt;
    // The deadline is for starting, so only an attempt that does not count leaves it standing.
    job.expires_at =
        event.kind == Event::refund && !job.has_position ? job.expires_at : std::nullopt;
    effects.drop_steps = event.kind != Event::succeed && event.kind != Event::snooze;
    return true;
}

bool from_final(Life& job, const Event& event, WallTime now) {
    const bool lacks_success = job.state != State::succeeded && job.state != State::skipped;
    if (event.kind == Event::mark_done && lacks_success) {
        end(job, State::succeeded, now);
        return true;
    }
    if (event.kind == Event::retry && lacks_success) {
        set_max_attempts(job, int64_t{job.attempt} + 1);
        job.urgent = true;
    } else if (event.kind == Event::reinstate) {
        const int64_t defined = int64_t{job.max_attempts} - job.extra_attempts;
        set_max_attempts(job, job.attempt + std::max<int64_t>(defined, 1));
    } else {
        return false;
    }
    make_pending(job, event.time.value_or(now));
    job.expires_at = std::nullopt;
    return true;
}

}  // namespace

std::optional<Transition> transition(const Life& job, const Event& event, WallTime now) {
    Transition result{job, {}, now};
    Life& next = result.next;
    const bool allowed = job.state == State::pending ? from_pending(next, event, now)
                         : job.state == State::running
                             ? from_running(next, event, result.effects, now)
                             : from_final(next, event, now);
    if (!allowed) {
        return std::nullopt;
    }
    const bool changed = next.state != job.state;
    result.effects.report_failure =
        changed && (next.state == State::failed || next.state == State::expired);
    result.effects.start_afresh =
        (event.kind == Event::renew || event.kind == Event::reinstate) && job.started_at;
    result.effects.enter_gates = changed && next.state == State::pending;
    result.effects.leave_gates = changed && (job.state == State::running || is_final(next.state));
    return result;
}

Transition put_off(Transition start, WallTime until) {
    const Duration delay = std::max(until, start.at) - start.at;
    start.next.started_at = start.at += delay;
    if (start.next.lease_expires_at) {
        start.next.lease_expires_at = add(*start.next.lease_expires_at, delay);
    }
    return start;
}

}  // namespace recur::jobs
