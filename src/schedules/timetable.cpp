#include "schedules/timetable.h"

#include "jobs/options.h"
#include "pg/excerpt.h"
#include "schedules/catch_up.h"
#include "timetable/parse.h"

namespace recur::schedules {
namespace {

std::optional<pg::Timetable> read_timetable(const Row& schedule) {
    return pg::find_timetable(schedule.get(schedule::cron), schedule.get(schedule::time_zone));
}

void aim_after(Row& schedule, WallTime after) {
    const auto timetable = read_timetable(schedule);
    schedule.set(schedule::next_fire_at,
                 timetable ? pg::next_after(*timetable, after) : std::nullopt);
}

std::optional<WallTime> just_before_start(const Row& schedule) {
    const auto starts_at = schedule.find(schedule::starts_at);
    return starts_at ? std::optional(add(*starts_at, -1us)) : std::nullopt;
}

}  // namespace

std::optional<pg::Timetable> timetable_of(Store& /*store*/, const Row& schedule) {
    if (schedule.find(schedule::next_fire_at) == kLongAgo ||
        !is_finite(schedule.find(schedule::last_due_at).value_or(WallTime{}))) {
        return std::nullopt;
    }
    return read_timetable(schedule);
}

const char* describe_timing_problem(Store& /*store*/, const Row& schedule) {
    return psprintf("cannot plan \"%s\" in time zone \"%s\"",
                    pg::c_string(schedule.get(schedule::cron)),
                    pg::c_string(schedule.get(schedule::time_zone)));
}

void refuse_swapped_arguments(const Row& wanted) {
    const std::string_view cron = wanted.get(schedule::cron);
    if (timetable::parse(wanted.get(schedule::name)).ok() && !timetable::parse(cron).ok()) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid cron expression \"%s\"", pg::excerpt(cron)),
                errhint("The name comes first: recur.schedule(name, cron, command)."));
    }
}

void check_timing(Store& /*store*/, Row& wanted, const Row* /*existing*/) {
    wanted.set(schedule::cron, pg::canonical_cron(wanted.get(schedule::cron)));
}

void aim_new_schedule(Store& /*store*/, Row& schedule) {
    aim_after(schedule, just_before_start(schedule).value_or(pg::transaction_start()));
}

void retime(Store& store, Row& schedule, const Row& wanted) {
    const WallTime now = pg::now();
    if (!timetable_of(store, schedule)) {
        // The old zone has vanished, and the new one is the best stand-in.
        schedule.copy(schedule::time_zone, wanted, schedule::time_zone);
    }
    close_due_set(store, schedule, now);
    for (const jobs::Option& option : jobs::kOptions) {
        if (option.role == jobs::Role::timing) {
            schedule.copy(*option.column, wanted, *option.column);
        }
    }
    aim_after(schedule, std::max({now, schedule.find(schedule::last_due_at).value_or(now),
                                  just_before_start(schedule).value_or(now)}));
}

void warn_about_timing(Store& /*store*/, const Row& schedule) {
    if (!schedule.has(schedule::next_fire_at)) {
        const auto timetable = read_timetable(schedule);
        const bool starts_too_late = timetable && pg::next_after(*timetable, pg::now());
        ereport(
            WARNING,
            errmsg("schedule \"%s\" will never fire", pg::c_string(schedule.get(schedule::name))),
            starts_too_late
                ? errdetail("It has no occurrence between starts_at and the year 9999.")
                : errdetail("No date matches \"%s\".", pg::c_string(schedule.get(schedule::cron))),
            starts_too_late
                ? errhint("Check the year of starts_at.")
                : errhint("For the last day of a month, write \"extended 0 0 L * *\"."));
    }
    pg::warn_about_wide_steps(schedule.get(schedule::cron));
}

}  // namespace recur::schedules
