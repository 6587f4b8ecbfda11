#include "jobs/transition.h"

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
    job.blocked_by = Blocker::none;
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
    if (job.blocked_by != Blocker::none || job.run_at > now) {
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

bool from_pending(Life& job, const Event& event, WallTime now) {
    switch (event.kind) {
        case Event::block:
            job.blocked_by = event.blocker;
            return event.blocker != Blocker::none;
        case Event::release:
            job.run_at = std::max(job.run_at, event.time.value_or(kLongAgo));
            return std::exchange(job.blocked_by, Blocker::none) != Blocker::none;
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
        default:
            return false;
    }
}

void fail(Life& job, bool may_retry, Effects& effects, WallTime now) {
    effects.record_error = true;
    if (job.cancel_requested) {
        end(job, State::cancelled, now);
    } else if (!may_retry || job.attempt >= job.max_attempts) {
        end(job, State::failed, now);
        effects.report_failure = true;
    } else {
        make_pending(job, add(now, back_off(job)));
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
            fail(job, event.kind == Event::fail, effects, now);
            break;
        case Event::refund:
            make_pending(job, job.run_at);
            job.started_at = --job.attempt > 0 ? job.started_at : std::nullopt;
            break;
        case Event::cancel:
            end(job, State::cancelled, now);
            break;
        default:
            return false;
    }
    job.lease_expires_at = std::nullopt;
    // The deadline is for starting, so only an attempt that does not count leaves it standing.
    job.expires_at = event.kind == Event::refund ? job.expires_at : std::nullopt;
    effects.drop_steps = event.kind != Event::succeed && event.kind != Event::snooze;
    return true;
}

bool from_final(Life& job, const Event& event, WallTime now) {
    if (event.kind == Event::retry && job.state != State::succeeded &&
        job.state != State::skipped) {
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
    result.effects.enter_gates = changed && next.state == State::pending;
    result.effects.leave_gates = changed && (job.state == State::running || is_final(next.state));
    return result;
}

}  // namespace recur::jobs
