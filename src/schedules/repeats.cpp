#include "schedules/repeats.h"

#include "gates/events.h"
#include "runs/failure_handlers.h"
#include "schedules/change_log.h"
#include "schedules/own_jobs.h"
#include "schedules/periods.h"
#include "schedules/turn_gate.h"
#include "timetable/search/occurrence_days.h"

namespace recur::schedules {

using jobs::Next;

namespace {

constexpr int kMostReruns = 10000;

// An occurrence that is to be repeated, and what the schedule's jobs say of it.
struct Repeat {
    Period period;
    bool has_own_job = false;
    int jobs_on_its_day = 0;
    Period of_its_day{};

    // The time of day may have changed since that job.
    [[nodiscard]] bool has_job_at_another_time() const {
        return !has_own_job && jobs_on_its_day == 1;
    }
    [[nodiscard]] Period period_by_day() const {
        return has_job_at_another_time() ? of_its_day : period;
    }
};

// In the order of their occurrences.
struct Repeats {
    Repeat* first;
    Repeat* last;

    [[nodiscard]] Repeat* begin() const { return first; }
    [[nodiscard]] Repeat* end() const { return last; }
};

[[noreturn]] void refuse_too_many(std::optional<int64> count = std::nullopt) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            count ? errmsg("the range holds " INT64_FORMAT " occurrences, and the limit is %d",
                           *count, kMostReruns)
                  : errmsg("the range holds more than %d jobs", kMostReruns),
            errhint("Rerun it in parts."));
}

Repeats room_for(int64 count) {
    auto* first = static_cast<Repeat*>(palloc(count * sizeof(Repeat)));
    return {first, first};
}

void note_job(const Repeats& repeats, const Period& period, bool by_day) {
    Repeat* own = std::partition_point(repeats.begin(), repeats.end(), [&](const Repeat& each) {
        return each.period.end < period.end;
    });
    if (own != repeats.end() && own->period.end == period.end) {
        own->period = period;
        own->has_own_job = true;
    }
    Repeat* same_day =
        std::partition_point(repeats.begin(), repeats.end(),
                             [&](const Repeat& each) { return each.period.day < period.day; });
    if (by_day && same_day != repeats.end() && same_day->period.day == period.day &&
        (same_day->jobs_on_its_day == 0 || same_day->of_its_day.end != period.end)) {
        same_day->jobs_on_its_day++;
        same_day->of_its_day = period;
    }
}

// Whether an earlier repeat may stand for the job that it repeated. Without that, each trigger_now
// would have to look past all the earlier ones.
enum class Sources : bool { originals, any };

// The jobs that a schedule has fired are in the order of their ids. Each of their lists is read
// from its newest end, until `visit` stops it.
template <typename Visit>
void for_each_first_job_of(Store& store, int64 schedule_id, Snapshot snapshot, Visit visit) {
    const table::View newest_first{BackwardScanDirection, false, snapshot};
    const jobs::Keys its_jobs{equal(job::schedule_id, schedule_id)};
    store.for_each_value(job::turns, its_jobs, job::blocked_by, [&](const jobs::Keys& gate) {
        for (const bool urgent : {true, false}) {
            store.for_each(job::turns, gate.with(equal(job::urgent, urgent)), visit, newest_first);
        }
    });
    store.for_each(job::history, its_jobs, visit, newest_first);
}

// Also those of the removed namesakes that it has gone on from.
template <typename Visit>
void for_each_first_job(Store& store, const Row& schedule, Visit visit) {
    table::with_one_snapshot([&](Snapshot snapshot) {
        for (std::optional<int64> id = schedule.get(schedule::id); id;) {
            for_each_first_job_of(store, *id, snapshot, visit);
            const auto namesake = logged_namesake(store, *id);
            // Ids that a restore has given out again must not make a circle.
            id = namesake < id ? namesake : std::nullopt;
        }
    });
}

// Reads only as far back as the first repeat.
void look_up_jobs(Store& store, const Row& schedule, const pg::Timetable& timetable,
                  const Repeats& repeats, Sources sources) {
    if (repeats.begin() == repeats.end()) {
        return;
    }
    const bool by_day = timetable::has_one_time_a_day(timetable);
    const Period oldest = repeats.first->period;
    const auto visit = [&](const Row& job) {
        CHECK_FOR_INTERRUPTS();
        const bool is_original = !job.get(job::manual);
        const auto period = period_of(job);
        if (!period) {
            return is_original ? Next::stop : Next::go_on;
        }
        if (is_original || sources == Sources::any) {
            note_job(repeats, *period, by_day);
        }
        const bool is_past = period->end < oldest.end && (!by_day || period->day < oldest.day);
        return (is_original && is_past) || (sources == Sources::any && repeats.first->has_own_job)
                   ? Next::stop
                   : Next::go_on;
    };
    for_each_first_job(store, schedule, visit);
}

// For days that have had jobs, but that a change has since taken out of the timetable.
void add_jobs_of_days(Store& store, const Row& schedule, DateADT first_day, DateADT last_day,
                      Repeats& repeats) {
    for_each_first_job(store, schedule, [&](const Row& job) {
        CHECK_FOR_INTERRUPTS();
        const auto period = period_of(job);
        if (job.get(job::manual) || (period && period->day > last_day)) {
            return Next::go_on;
        }
        if (!period || period->day < first_day) {
            return Next::stop;
        }
        if (repeats.last - repeats.first == kMostReruns) {
            refuse_too_many();
        }
        *repeats.last++ = {*period};
        return Next::go_on;
    });
    std::sort(repeats.begin(), repeats.end(), [](const Repeat& left, const Repeat& right) {
        return left.period.end < right.period.end;
    });
}

Period latest_period(Store& store, const Row& schedule, const pg::Timetable& timetable,
                     WallTime as_of) {
    const auto latest = pg::time_of(timetable::previous_without_start(
        timetable, std::min(pg::instant_of(as_of), timetable::kLastInstant) + 1));
    Repeat repeat{plain_period(timetable, latest.value_or(as_of))};
    look_up_jobs(store, schedule, timetable, {&repeat, &repeat + 1}, Sources::any);
    return repeat.has_job_at_another_time() && repeat.of_its_day.end <= as_of ? repeat.of_its_day
                                                                              : repeat.period;
}

pg::Timetable timetable_to_rerun(Store& store, const Row& schedule) {
    if (schedule.has(schedule::new_rows_of)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("a schedule with new_rows_of cannot be rerun"),
                errdetail("Its jobs are for ranges of rows, and each row is given out once."),
                errhint("Move its bookmark back with recur.set_bookmark()."));
    }
    return required_timetable(store, schedule);
}

JobIds add_reruns(Store& store, Row& schedule, const Repeats& repeats) {
    auto* ids = static_cast<int64*>(palloc((repeats.end() - repeats.begin()) * sizeof(int64)));
    size_t count = 0;
    for (const Repeat& repeat : repeats) {
        CHECK_FOR_INTERRUPTS();
        Row job = job_for(schedule, repeat.period.end, true);
        set_period(job, repeat.period);
        // Due now, and not since its occurrence, which would make it look late.
        job.set(job::run_at, pg::transaction_start());
        runs::note_origin(store, job);
        gates::insert_job(store, job, kOverlap);
        ids[count++] = job.get(job::id);
    }
    review_turns_of(store, schedule);
    return {ids, ids + count};
}

}  // namespace

Row job_for_latest(Store& store, const Row& schedule, WallTime as_of) {
    const Period period =
        latest_period(store, schedule, required_timetable(store, schedule), as_of);
    Row job = job_for(schedule, period.end, true);
    set_period(job, period);
    return job;
}

int64 trigger_now(Store& store, Row& schedule) {
    Row job = job_for(schedule, pg::transaction_start(), true);
    job.set(job::urgent, true);
    runs::note_origin(store, job);
    if (const auto timetable = timetable_of(store, schedule)) {
        set_period(job, latest_period(store, schedule, *timetable, pg::transaction_start()));
    }
    gates::insert_job(store, job, kOverlap);
    review_turns_of(store, schedule);
    return job.get(job::id);
}

JobIds rerun(Store& store, Row& schedule, WallTime first_at, WallTime last_at) {
    const pg::Timetable timetable = timetable_to_rerun(store, schedule);
    first_at = std::max(first_at, schedule.find(schedule::starts_at).value_or(first_at));
    const auto first = pg::next_after(timetable, add(first_at, -1us));
    const pg::DuePlan plan =
        pg::plan_due(timetable, first.value_or(kNever), std::min(last_at, pg::now()),
                     timetable::CatchUp::backfill, kMostReruns);
    if (plan.skipped > 0) {
        refuse_too_many(plan.skipped + plan.occurrence_count);
    }
    Repeats repeats = room_for(plan.occurrence_count);
    for (int i = 0; i < plan.occurrence_count; i++) {
        *repeats.last++ = {plain_period(timetable, plan.occurrences[i])};
    }
    look_up_jobs(store, schedule, timetable, repeats, Sources::originals);
    return add_reruns(store, schedule, repeats);
}

JobIds rerun_days(Store& store, Row& schedule, DateADT first_day, DateADT last_day) {
    const pg::Timetable timetable = timetable_to_rerun(store, schedule);
    const WallTime now = pg::now();
    // Today may have had its job at an earlier time than the timetable now has.
    const WallTime horizon = timetable::has_one_time_a_day(timetable) ? add(now, 48h) : now;
    const timetable::Instant end =
        std::min(timetable::latest_of_day(timetable, day_of(last_day)), pg::instant_of(horizon));

    Repeats repeats = room_for(kMostReruns);
    for (auto at =
             timetable::first_from_day(timetable, day_of(first_day), timetable::kFirstInstant - 1);
         at && *at <= end; at = timetable::next_after(timetable, *at)) {
        CHECK_FOR_INTERRUPTS();
        const Period period = plain_period(timetable, *pg::time_of(at));
        if (period.day < first_day || period.day > last_day) {
            continue;
        }
        if (repeats.last - repeats.first == kMostReruns) {
            refuse_too_many(kMostReruns + timetable::count_occurrences(timetable, *at - 1, end));
        }
        *repeats.last++ = {period};
    }
    look_up_jobs(store, schedule, timetable, repeats, Sources::originals);
    for (Repeat& repeat : repeats) {
        repeat.period = repeat.period_by_day();
    }
    if (repeats.begin() == repeats.end()) {
        add_jobs_of_days(store, schedule, first_day, last_day, repeats);
    }
    repeats.last = std::remove_if(repeats.begin(), repeats.end(),
                                  [&](const Repeat& each) { return each.period.end > now; });
    return add_reruns(store, schedule, repeats);
}

}  // namespace recur::schedules
