#include "schedules/after_gate.h"

#include "gates/events.h"
#include "gates/requests.h"
#include "gates/sweep.h"
#include "pg/array.h"
#include "pg/role.h"
#include "schedules/left_jobs.h"

namespace recur::schedules {

using namespace gates;

namespace {

// The rest is left to the scheduler, so that the commit which they waited for is not held up.
constexpr int kMostReleased = 200;

// The earliest occurrence for which a schedule has work left.
struct Frontier {
    WallTime at = kNever;
    WallTime sure_at = kNever;  // leaving out the rows that another transaction is changing

    void add(WallTime work, bool is_sure) {
        at = std::min(at, work);
        sure_at = is_sure ? std::min(sure_at, work) : sure_at;
    }
};

// It looks no further once the schedule is sure to be behind `wanted`.
Frontier frontier_of(Store& store, const Row& schedule, WallTime wanted, const table::View& view) {
    Frontier frontier;
    frontier.add(schedule.has(schedule::predecessor_id)
                     ? kLongAgo
                     : schedule.find(schedule::next_fire_at).value_or(kNever),
                 schedule.presence == Presence::settled);
    const Keys of_schedule{same_as(job::schedule_id, schedule, schedule::id)};
    for (const table::Index* index : {&job::turns, &job::open_runs, &job::open_failures}) {
        const auto add = [&](const Row& first) {
            // Like an occurrence that max_backfill has dropped, it shows but holds nothing up.
            if (is_left_by_removal(first) && !first.has(job::started_at)) {
                return Next::go_on;
            }
            if (first.presence != Presence::arriving) {
                frontier.add(first.get(job::scheduled_for), first.presence == Presence::settled);
            }
            const bool has_rest_later =
                index == &job::open_failures && first.presence == Presence::settled;
            return frontier.sure_at <= wanted || has_rest_later ? Next::stop : Next::go_on;
        };
        if (frontier.sure_at > wanted) {
            store.for_each(*index, of_schedule, add, view);
        }
    }
    // The range of a run that has succeeded is about to go, or to get another job for its rest.
    store.for_each(range::by_schedule, {same_as(range::schedule_id, schedule, schedule::id)},
                   [&](const Row& range) {
                       if (const auto first = find_job(store, range.get(range::run_id))) {
                           frontier.add(first->get(job::scheduled_for),
                                        outcome_of(*first) != name_of(State::succeeded));
                       }
                       return Next::go_on;
                   },
                   {ForwardScanDirection, false, view.snapshot});
    return frontier;
}

bool may_wait_for(Datum owner, Oid awaited_owner) {
    return has_privs_of_role(pg::role_oid(owner), awaited_owner);
}

bool is_behind(Store& store, std::string_view name, const Row& job) {
    bool behind = true;
    table::with_one_snapshot([&](Snapshot snapshot) {
        const table::View view{ForwardScanDirection, false, snapshot};
        const auto awaited = store.first(schedule::by_name, {equal(schedule::name, name)}, view);
        const WallTime wanted = job.get(job::scheduled_for);
        behind = !awaited ||
                 !may_wait_for(job.get(job::owner), pg::role_oid(awaited->get(schedule::owner))) ||
                 frontier_of(store, *awaited, wanted, view).at <= wanted;
    });
    return behind;
}

// A rerun is scheduled for its occurrence, and trigger_now() for the moment of the call.
bool is_from_trigger_now(const Row& job) {
    return job.get(job::manual) && job.find(job::period_end) != job.get(job::scheduled_for);
}

std::optional<std::string_view> first_behind(Store& store, const Row& job) {
    const bool applies =
        job.has(job::schedule_id) && !job.has(job::run_id) && !is_from_trigger_now(job);
    const Keys of_job{same_as(schedule::id, job, job::schedule_id)};
    const auto schedule =
        applies ? store.first(schedule::with_after, of_job, table::kBackward) : std::nullopt;
    std::optional<std::string_view> found;
    if (schedule) {
        pg::for_each_element(schedule->get(schedule::after), [&](NullableDatum name) {
            if (!found && !name.isnull && is_behind(store, pg::text_view(name.value), job)) {
                found = pg::text_view(name.value);
            }
        });
    }
    return found;
}

// Nothing for a schedule that is missing.
std::optional<Frontier> frontier_by_name(Store& store, std::string_view name, WallTime wanted,
                                         bool& is_arriving) {
    std::optional<Frontier> frontier;
    table::with_one_snapshot([&](Snapshot snapshot) {
        const table::View view{ForwardScanDirection, true, snapshot};
        store.for_each(
            schedule::by_name, {equal(schedule::name, name)},
            [&](const Row& schedule) {
                is_arriving = is_arriving || schedule.presence == Presence::arriving;
                if (schedule.presence != Presence::arriving) {
                    frontier = frontier_of(store, schedule, wanted, view);
                }
                return Next::go_on;
            },
            view);
    });
    return frontier;
}

constexpr std::array kWords{kSchedule};

class AfterGate : public Gate {
public:
    constexpr AfterGate() : Gate("after", Subject::name, kWords) {}

    void amend(Store& /*store*/, const Change& /*change*/, Row& job) const override {
        job.set(job::awaits, std::nullopt);
    }

    Blocker blocks(Store& store, const Row& /*before*/, Row& job,
                   Arrival /*arrival*/) const override {
        const auto name = first_behind(store, job);
        if (!name) {
            return kUnblocked;
        }
        job.set(job::awaits, name);
        request_review(store, {this, 0, name});
        return kSchedule;
    }

    void on_change(Store& store, const Change& change) const override {
        const Row& job = change.job;
        const bool has_moved_on =
            change.ends_run() ||
            (change.kind == Change::erased && !job.has(job::run_id) && !run_has_ended(job)) ||
            (change.before.get(job::is_open_failure) && !job.get(job::is_open_failure));
        if (has_moved_on && job.has(job::schedule_name)) {
            note_awaited(store, job.get(job::schedule_name));
        }
    }

    WallTime review(Store& store, const Review& review) const override {
        const Keys waiting{equal(job::awaits, review.name)};
        const auto oldest = store.first(job::awaiting, waiting);
        if (!oldest) {
            return kNever;
        }
        bool is_arriving = false;
        const auto frontier =
            frontier_by_name(store, *review.name, oldest->get(job::scheduled_for), is_arriving);
        WallTime again = is_arriving && !frontier ? kSoon : kNever;
        int released = 0;
        // With no schedule of that name, a rename may have given its jobs another to wait for.
        store.for_each(job::awaiting, waiting, [&](Row& job) {
            const WallTime wanted = job.get(job::scheduled_for);
            if (frontier && wanted >= frontier->at) {
                again = wanted < frontier->sure_at ? kSoon : again;
                return Next::stop;
            }
            const Lock lock = lock_job_if(store, job, Wait::no, [&](const Row& latest) {
                return holds(latest) && first_behind(store, latest) != latest.find(job::awaits);
            });
            again = lock == Lock::busy ? kSoon : again;
            if (lock == Lock::taken) {
                edit_job(store, job, [] {});
                again = ++released == kMostReleased ? pg::now() : again;
            }
            return released < kMostReleased ? Next::go_on : Next::stop;
        });
        return again;
    }

    void note_all(Store& store, Sweep& sweep) const override {
        sweep.for_each_group(store, job::awaiting, {&job::awaits}, [&](const Keys& keys) {
            store.note({this, 0, keys.find(job::awaits)});
        });
    }
};

constexpr AfterGate kInstance;

}  // namespace

const Gate& kAfterGate = kInstance;

void note_awaited(Store& store, std::string_view name) {
    if (store.first(job::awaiting, {equal(job::awaits, name)}, table::kBackward)) {
        store.note({&kAfterGate, 0, name});
    }
}

}  // namespace recur::schedules
