// Canonical cron text for the common schedules.
#include "pg/text.h"
#include "timetable/cron/grammar.h"

namespace recur::api {
namespace {

int checked(int value, const char* name, int min, int max) {
    if (value < min || value > max) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is out of range: %d", name, value),
                errhint("Use a number from %d to %d.", min, max));
    }
    return value;
}

int checked(int value, const char* name, timetable::Field field) {
    return checked(value, name, timetable::kFields[field].min, timetable::kFields[field].max);
}

// The first three fields, from the arguments (hour, minute) at `position`.
const char* time_fields(FunctionCallInfo fcinfo, int position) {
    const int hour = checked(PG_GETARG_INT32(position), "hour", timetable::kHour);
    const int minute = checked(PG_GETARG_INT32(position + 1), "minute", timetable::kMinute);
    return psprintf("0 %d %d", minute, hour);
}

}  // namespace

RECUR_SQL_FUNCTION(recur_cron_every_minute) {
    static_cast<void>(fcinfo);
    return pg::text_datum("0 * * * * *");
}

RECUR_SQL_FUNCTION(recur_cron_every_minutes) {
    return pg::text_datum(
        psprintf("0 */%d * * * *", checked(PG_GETARG_INT32(0), "minutes", 1, 59)));
}

RECUR_SQL_FUNCTION(recur_cron_hourly) {
    const int minute = checked(PG_GETARG_INT32(0), "at_minute", timetable::kMinute);
    return pg::text_datum(psprintf("0 %d * * * *", minute));
}

RECUR_SQL_FUNCTION(recur_cron_daily) {
    return pg::text_datum(psprintf("%s * * *", time_fields(fcinfo, 0)));
}

RECUR_SQL_FUNCTION(recur_cron_weekly) {
    const int day = checked(PG_GETARG_INT32(0), "day_of_week", timetable::kDayOfWeek);
    return pg::text_datum(psprintf("%s * * %d", time_fields(fcinfo, 1), day));
}

RECUR_SQL_FUNCTION(recur_cron_monthly) {
    const int day = checked(PG_GETARG_INT32(0), "day_of_month", timetable::kDayOfMonth);
    return pg::text_datum(psprintf("%s %d * *", time_fields(fcinfo, 1), day));
}

}  // namespace recur::api
