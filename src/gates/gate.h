// A gate is a reason for a pending job to wait. engine/engine.cpp has them in one ordered list.
//
// A job that is about to be pending passes the gates in that order, and the first that blocks it
// has its word written in `blocked_by`. That takes the job out of the indexes that workers scan, so
// waiting costs nothing. When the gate releases it, the gates further on have their say.
//
// A gate hears of every write of a job, and notes a *review* if the write may make way for others.
// Whoever opened the store runs the reviews, in the same transaction. A review works everything out
// from the rows, so it can be repeated at any time. It waits for no lock: if it meets one, it
// returns kSoon, and a *request* in recur.requests has the scheduler repeat it.
//
// Requests also settle the race between blocking a job and the end of the job that it waits for:
//
//     session 1                               session 2
//     sees A running, so it blocks B
//                                             marks A succeeded
//                                             review: finds no B, which is uncommitted
//     leaves a request, and commits           commits
//                   scheduler: reviews again, finds A gone, and releases B
//
// If the scheduler comes while session 2 is still open, it sees that A's row is being changed, and
// keeps the request. If A's row is untouched, the request can go: whoever ends A will see B. So a
// gate that blocks a job must leave a request, unless it holds a lock that the other side takes.
#pragma once

#include "base/span.h"
#include "job/writer.h"

namespace recur::gates {

using namespace jobs;

class Store;
class Sweep;
class Watcher;

// What a review may return, besides the time of a timer and kNever for "done".
constexpr WallTime kSoon = kLongAgo;  // it met a lock
constexpr WallTime kStands =
    kLatest;  // its request stays, but needs no look until something changes

// What a review is about, which is also how its request is stored.
enum class Subject : uint8 {
    nothing,
    job,       // `id`
    attempt,   // `id`, of a job whose executor looks for the request
    schedule,  // `id`
    name,      // `name` and `key`; requests for the same are merged
};

struct Review {
    const Watcher* watcher;
    int64 id = 0;
    std::optional<std::string_view> name = std::nullopt;
    std::optional<std::string_view> key = std::nullopt;
    int64 ended_job = 0;  // one whose end is all that has changed, or its run, for a short cut
    bool is_requested = false;  // it comes from recur.requests, and not from this transaction
};

// Follows what happens to jobs. Every gate is one.
class Watcher {
public:
    constexpr Watcher(std::string_view its_action, Subject its_subject)
        : action(its_action), subject(its_subject) {}

    // May set columns of `job`, which is `change.job` and is about to be updated. For a start or a
    // success it must write nothing, since the row may not be locked.
    virtual void amend(Store& /*store*/, const Change& /*change*/, Row& /*job*/) const {}

    // After each write. It must not wait for a lock.
    virtual void on_change(Store& /*store*/, const Change& /*change*/) const {}

    // Returns when it must be repeated.
    virtual WallTime review(Store& /*store*/, const Review& /*review*/) const { return kNever; }

    // Notes a review wherever one may be missing. The scheduler asks once a minute.
    virtual void note_all(Store& /*store*/, Sweep& /*sweep*/) const {}

    // The same after the tables were written by hand, when nothing can be taken for granted. False
    // if it met a lock.
    virtual bool mend(Store& /*store*/) const { return true; }

    // A role that may carry out the request in the scheduler's place, for recur.claim().
    virtual std::optional<Datum> owner_of(Store& /*store*/, const Review& /*review*/) const {
        return std::nullopt;
    }

    std::string_view action;  // in recur.requests
    Subject subject;
};

// Why a job has come to a gate.
enum class Arrival : uint8 {
    inserted,
    released,  // by a gate in front
    returned,  // it is pending again, after an attempt or from a final state
    edited,    // it may have another definition, or another place in the order
};

class Gate : public Watcher {
public:
    // `its_words` are those that it writes in blocked_by.
    constexpr Gate(std::string_view its_action, Subject its_subject, Span<Blocker> its_words)
        : Watcher(its_action, its_subject), words(its_words) {}

    // One of its words if the job must wait, or kUnblocked. It may set columns of `job`. For an
    // edited job, returning kUnblocked releases one that it holds.
    virtual Blocker blocks(Store& store, const Row& before, Row& job, Arrival arrival) const = 0;

    [[nodiscard]] bool holds(const Row& job) const {
        return std::find(words.begin(), words.end(), blocker_of(job)) != words.end();
    }

    Span<Blocker> words;

protected:
    // For a gate that has nothing new to say.
    [[nodiscard]] Blocker as_before(const Row& job) const {
        return holds(job) ? blocker_of(job) : kUnblocked;
    }
};

// All that a store works with.
struct Wiring {
    Span<const Gate*> gates;
    Span<const Watcher*> watchers;  // in the order in which they are told, the gates included
};

}  // namespace recur::gates
