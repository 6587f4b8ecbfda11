#include "schedules/calendar_days.h"

#include "pg/array.h"
#include "timetable/zone.h"

namespace recur::schedules {
namespace {

// set_calendar() stores them in order and in range, but a superuser can write anything.
timetable::Dates dates_of(Datum stored) {
    constexpr int64 kShift = POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE;
    const Datum array = PointerGetDatum(DatumGetArrayTypeP(stored));
    auto* days = static_cast<int32*>(palloc(pg::count_elements(array) * sizeof(int32)));
    int count = 0;
    pg::for_each_element(array, [&](NullableDatum element) {
        const int64 day = DatumGetDateADT(element.value) + kShift;
        if (!element.isnull && day >= timetable::day_of(timetable::kFirstInstant) &&
            day <= timetable::day_of(timetable::kLastInstant)) {
            days[count++] = static_cast<int32>(day);
        }
    });
    if (!std::is_sorted(days, days + count)) {
        std::sort(days, days + count);
    }
    return {days, count};
}

}  // namespace

std::optional<Row> find_calendar(Store& store, std::string_view name) {
    return store.first(calendar::by_name, {equal(calendar::name, name)});
}

const timetable::BusinessDays* business_days_of(const Row& calendar) {
    auto* days = static_cast<timetable::BusinessDays*>(palloc(sizeof(timetable::BusinessDays)));
    *days = {0, dates_of(calendar.get(calendar::closed)), dates_of(calendar.get(calendar::open))};
    pg::for_each_element(calendar.get(calendar::weekend), [&](NullableDatum day) {
        days->weekend |= day.isnull ? 0 : timetable::bit(DatumGetUInt32(day.value) % 7);
    });
    return days;
}

}  // namespace recur::schedules
