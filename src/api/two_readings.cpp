#include "api/two_readings.h"

#include "pg/excerpt.h"
#include "pg/timetable.h"
#include "schedules/removed.h"
#include "table/schema.h"
#include "timetable/search/occurrence_days.h"

namespace recur::api {

using table::Row;

namespace {

struct FixedZone {
    std::string_view name;
    const char* place;
    const char* fixed;
};

// IANA has these as zones, though it has no "PST" or "CST".
constexpr std::array<FixedZone, 2> kFixedZones{
    {{"EST", "America/New_York", "Etc/GMT+5"}, {"MST", "America/Denver", "America/Phoenix"}}};

void check_zone(std::string_view name) {
    for (const FixedZone& zone : kFixedZones) {
        if (name == zone.name) {
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("time zone \"%s\" has two readings", pg::c_string(name)),
                    errdetail("It has no summer time, unlike most places that use it in winter."),
                    errhint("For a clock that follows summer time, write \"%s\". For one that does "
                            "not, write \"%s\".",
                            zone.place, zone.fixed));
        }
    }
}

void check_text(std::string_view text) {
    pg::report_two_readings(ERROR, text);
    if (const timetable::Rule* rule = pg::checked_text(text).rule) {
        check_zone(rule->exclusion_zone.view());
    }
}

bool can_lose_a_period(const Row& schedule) {
    if (!schedule.has(schedule::calendar) || schedule.get(schedule::when_closed) != "skip") {
        return false;
    }
    const auto timetable =
        pg::find_timetable(schedule.get(schedule::cron), schedule.get(schedule::time_zone));
    return timetable && timetable->can_move() &&
           timetable::has_lone_days(*timetable, pg::instant_of(pg::transaction_start()));
}

}  // namespace

void refuse_two_readings(gates::Store& store, const Row& wanted, const Row* existing,
                         std::string_view typed, WhenClosedIs when_closed) {
    const auto is_new = [&](const table::AnyColumn& column) {
        return existing == nullptr || !same_value(column, wanted, *existing);
    };
    // A deploy may have just removed the schedule that it makes again.
    const auto removed = existing ? std::nullopt
                                  : schedules::find_removed(store, wanted.get(schedule::name),
                                                            wanted.get(schedule::owner));
    const auto is_brought = [&](const table::Text& column, const table::Text& of_removed) {
        return removed ? wanted.get(column) != removed->get(of_removed) : is_new(column);
    };
    if (is_brought(schedule::cron, removed_schedule::cron)) {
        check_text(typed);
    }
    if (is_brought(schedule::time_zone, removed_schedule::time_zone)) {
        check_zone(wanted.get(schedule::time_zone));
    }
    // Whoever changes only the text of a schedule that could lose a period has chosen before.
    const bool must_choose = is_new(schedule::calendar) || is_new(schedule::when_closed) ||
                             (is_new(schedule::cron) && (when_closed == WhenClosedIs::left_out ||
                                                         !can_lose_a_period(*existing)));
    if (when_closed != WhenClosedIs::given && must_choose && can_lose_a_period(wanted)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"%s\" with a calendar needs when_closed", pg::excerpt(typed)),
                errdetail("A closed day could leave a whole week or month without its run."),
                errhint("To move that run to an open day, give when_closed => 'previous' or "
                        "when_closed => 'next'. To go without it, give when_closed => 'skip'."));
    }
}

}  // namespace recur::api
