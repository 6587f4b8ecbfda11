// The life of a job, as one pure function. docs/jobs.md has the diagram. Standard library only.
//
//     Life job;                                          // pending, with three attempts
//     job = transition(job, {Event::start}, now)->next;  // running, attempt 1
//     job = transition(job, {Event::fail}, now)->next;   // pending again, after retry_delay
//     transition(job, {Event::succeed}, now);            // nothing: it is not running
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace recur::jobs {

enum class State : uint8_t {
    pending,    // waits for run_at, for a gate or for a worker
    running,    // an executor or an outside worker has an attempt of it
    succeeded,  // an attempt committed
    failed,     // its last attempt failed
    cancelled,  // by cancel(), or because its schedule or owner went
    expired,    // it had not started by expires_at
    skipped,    // a step that it waited for did not succeed
};
constexpr std::array<std::string_view, 7> kStateNames{"pending",   "running", "succeeded", "failed",
                                                      "cancelled", "expired", "skipped"};

// Why a pending job may not start: the word that a gate writes in blocked_by.
using Blocker = std::string_view;
constexpr Blocker kUnblocked;

constexpr std::string_view name_of(State state) { return kStateNames[static_cast<int>(state)]; }

constexpr bool is_final(State state) { return state != State::pending && state != State::running; }

// The columns of a job that its life depends on.
struct Life {
    State state = State::pending;
    Blocker blocked_by = kUnblocked;
    int attempt = 0;
    int max_attempts = 3;
    int extra_attempts = 0;  // the part of max_attempts that its definition did not give it
    bool urgent = false;
    bool cancel_requested = false;
    bool has_position = false;  // it has committed by itself, and so has started for good
    bool can_go_on = true;      // from that position
    Duration retry_delay = 10s;
    WallTime run_at{};
    std::optional<WallTime> started_at;
    std::optional<WallTime> finished_at;
    std::optional<WallTime> expires_at;
    std::optional<WallTime> lease_expires_at;
};

struct Event {
    enum Kind : uint8_t {
        block,         // a gate holds it back, for `blocker`
        release,       // its gate lets it through; it is due no earlier than `time`
        start,         // a worker takes it, with a lease until `time`; it may end instead
        extend_lease,  // until `time`
        succeed,
        snooze,     // the attempt commits, and the job runs again at `time`
        fail,       // the attempt failed; the next is not before `time`
        give_up,    // the attempt failed, and no other is to follow
        refund,     // the attempt ended through no fault of the job, and does not count
        cancel,     // it is pending, or its attempt can no longer commit
        expire,     // it had not started by `time`
        skip,       // a step in front of it did not succeed
        retry,      // one more attempt, at `time`
        reinstate,  // a step's job gets all its attempts again
        mark_done,  // a person says that its work is done
        redefine,   // its schedule now gives it `attempts`, `deadline` and perhaps another `time`
        renew,      // it stands for new work, which has `attempts` of its own and those two
    };

    Kind kind;
    std::optional<WallTime> time = std::nullopt;
    Blocker blocker = kUnblocked;
    std::optional<int> attempts = std::nullopt;
    std::optional<WallTime> deadline = std::nullopt;  // for starting
};

// What must be done besides writing the row.
struct Effects {
    bool record_error = false;
    bool report_failure = false;  // it has failed for good, or expired
    bool drop_steps = false;      // the attempt did not succeed, so its steps may have to go
    bool start_afresh = false;    // nothing that its earlier attempts left may stay
    bool enter_gates = false;     // it is pending again, and each gate has its say
    bool leave_gates = false;     // it has given up a place or a turn, which another may want
};

struct Transition {
    Life next;
    Effects effects;
    WallTime at;
};

// Nothing if the event cannot happen to the job as it is.
std::optional<Transition> transition(const Life& job, const Event& event, WallTime now);

// The same start, with a lease as long, but no sooner than `until`.
Transition put_off(Transition start, WallTime until);

}  // namespace recur::jobs
