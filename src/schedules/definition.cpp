#include "schedules/definition.h"

#include "gates/events.h"
#include "gates/requests.h"
#include "job/options.h"
#include "runs/cancel.h"
#include "schedules/after.h"
#include "schedules/catch_up.h"
#include "schedules/change_log.h"
#include "schedules/left_jobs.h"
#include "schedules/namesakes.h"
#include "schedules/own_jobs.h"
#include "schedules/removed.h"
#include "schedules/retiming.h"
#include "schedules/saving.h"
#include "schedules/turn_gate.h"
#include "upkeep/history.h"

namespace recur::schedules {

using jobs::kOptions;
using jobs::Option;
using jobs::Wait;

namespace {

// The scheduler prunes at least this often anyway.
constexpr Duration kShortRetention = 120s;

template <typename Test>
bool differ_in(const Row& left, const Row& right, Test counts) {
    return std::any_of(kOptions.begin(), kOptions.end(), [&](const Option& option) {
        return counts(option) && !same_value(*option.column, left, right);
    });
}

bool is_timing(const Option& option) { return option.purpose == jobs::Purpose::timing; }

bool has_same_label(const Row& left, const Row& right) {
    return same_value(schedule::name, left, right) && same_value(schedule::owner, left, right);
}

template <typename Change>
void change_pending_jobs(Store& store, const Row& schedule, Change change) {
    gates::change_jobs(store, job::turns, {same_as(job::schedule_id, schedule, schedule::id)},
                       Wait::yes, jobs::is_pending, change);
}

void skip_what_is_due(Store& store, Row& schedule, std::string_view reason) {
    if (const auto timetable = timetable_of(store, schedule)) {
        catch_up(store, schedule, *timetable, pg::now(), skip_all(reason));
    }
}

void start_watching(Row& schedule) {
    schedule.set(schedule::watched_since,
                 schedule.has(schedule::expect_every) ? std::optional(pg::now()) : std::nullopt);
}

void announce_retention(const Row& schedule) {
    const auto retention = schedule.find(schedule::retention);
    if (retention && pg::duration_of(*retention) < kShortRetention) {
        ipc::on_commit::wake_scheduler(ipc::kRecheck);
    }
}

void pass_definition_on(Store& store, const Row& schedule, const Row& before) {
    const bool is_moved = spread_offset(schedule) != spread_offset(before);
    change_pending_jobs(store, schedule, [&](Row& job) {
        if (!follows_schedule(store, job)) {
            return;
        }
        const WallTime run_at = add(job.get(job::scheduled_for), spread_offset(schedule));
        gates::edit_job(store, job, [&] {
            adopt_definition(
                job, schedule,
                is_moved && !jobs::ignores_pause(job) ? std::optional(run_at) : std::nullopt);
        });
    });
}

// A deploy may make a schedule as one role, and then give it to the one that had its namesake.
void go_on_for_new_owner(Store& store, Row& schedule) {
    const auto removed =
        find_removed(store, schedule.get(schedule::name), schedule.get(schedule::owner));
    if (removed && !has_begun(store, schedule)) {
        take_up_progress(schedule, *removed);
        aim_new_schedule(store, schedule, removed);
        succeed_removed(store, schedule, *removed);
    }
}

void set_paused(Store& store, Row& schedule, bool paused) {
    const Row before = schedule;
    schedule.set(schedule::paused, paused);
    save_and_review(store, schedule);
    log_change(store, paused ? "pause" : "resume", before, schedule);
}

}  // namespace

std::optional<Row> find_schedule(Store& store, std::string_view name) {
    return store.first(schedule::by_name, {equal(schedule::name, name)}, table::kBackward);
}

bool create(Store& store, Row& wanted) {
    if (!wanted.has(schedule::id)) {
        wanted.set(schedule::id, store.next_id(jobs::Table::schedules));
    }
    for (const table::Flag& flag : {schedule::paused, schedule::waiting, schedule::out_of_turn}) {
        wanted.set(flag, false);
    }
    wanted.set(schedule::predecessor_id, find_running_namesake(store, wanted));
    start_watching(wanted);
    const auto removed =
        find_removed(store, wanted.get(schedule::name), wanted.get(schedule::owner));
    if (removed) {
        take_up_progress(wanted, *removed);
    }
    aim_new_schedule(store, wanted, removed);
    if (!store.insert_unless_taken(wanted, schedule::by_name, {same_as(schedule::name, wanted)})) {
        return false;
    }
    log_change(store, "create", jobs::default_definition(), wanted);
    if (removed) {
        succeed_removed(store, wanted, *removed);
    }
    apply_after(store, nullptr, wanted);
    if (wanted.has(schedule::predecessor_id)) {
        gates::request_review(store, {&kTurnGate, wanted.get(schedule::id)});
    }
    announce_schedule(wanted);
    announce_retention(wanted);
    return true;
}

bool is_defined_as(const Row& schedule, const Row& wanted) {
    return has_same_label(schedule, wanted) &&
           !differ_in(schedule, wanted, [](const Option&) { return true; });
}

void redefine(Store& store, Row& schedule, const Row& wanted) {
    const Row before = schedule;
    if (differ_in(schedule, wanted, is_timing)) {
        retime(store, schedule, wanted);
    }
    if (!same_value(schedule::new_rows_of, schedule, wanted)) {
        schedule.copy(schedule::bookmark, wanted, schedule::bookmark);
    }
    for (const Option& option : kOptions) {
        schedule.copy(*option.column, wanted, *option.column);
    }
    schedule.copy(schedule::name, wanted, schedule::name);
    schedule.copy(schedule::owner, wanted, schedule::owner);
    schedule.set(schedule::problem, std::nullopt);
    if (schedule.has(schedule::expect_every) != before.has(schedule::expect_every)) {
        start_watching(schedule);
    }
    if (!same_value(schedule::owner, schedule, before)) {
        go_on_for_new_owner(store, schedule);
    }
    pass_definition_on(store, schedule, before);
    save_and_review(store, schedule);
    apply_after(store, &before, schedule);
    if (!has_same_label(schedule, before)) {
        upkeep::relabel_history(store, schedule);
    }
    if (!same_value(schedule::retention, schedule, before) ||
        !same_value(schedule::expect_every, schedule, before)) {
        upkeep::release_all_kept(store, schedule.get(schedule::id));
        announce_retention(schedule);
    }
    log_change(store, "alter", before, schedule);
}

void save_and_review(Store& store, Row& schedule, Wait wait) {
    schedule.set(schedule::waiting, false);
    save_schedule(store, schedule);
    if (!review_all_turns(store, schedule, wait)) {
        gates::request_review(store, {&kTurnGate, schedule.get(schedule::id)});
    }
}

bool pause(Store& store, Row& schedule) {
    if (schedule.get(schedule::paused)) {
        return false;
    }
    set_paused(store, schedule, true);
    return true;
}

bool resume(Store& store, Row& schedule) {
    if (!schedule.get(schedule::paused)) {
        return false;
    }
    if (!backfills(schedule)) {
        skip_what_is_due(store, schedule, "paused");
    }
    start_watching(schedule);
    set_paused(store, schedule, false);
    return true;
}

void unschedule(Store& store, Row& schedule) {
    // What is due and has not fired may still be due for a successor.
    leave_progress(store, schedule);
    skip_what_is_due(store, schedule, "unscheduled");
    change_pending_jobs(store, schedule, [&](Row& job) { cancel_for_removal(store, job); });
    runs::cancel_retried_runs(store, schedule.get(schedule::id));
    log_change(store, "unschedule", schedule, jobs::default_definition());
    store.remove(schedule);
    store.note({&kTurnGate, schedule.get(schedule::id)});
    upkeep::release_all_kept(store, schedule.get(schedule::id));
}

}  // namespace recur::schedules
