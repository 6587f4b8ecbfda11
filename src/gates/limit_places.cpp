#include "gates/limit_places.h"

namespace recur::gates {
namespace {

// A start further ahead than this is from before the clock was set back.
constexpr Duration kClockSlack = 60s;

constexpr int kPruneBatch = 1000;

void count_running(Store& store, const Row& limit, MaybeKey key, Places& places) {
    places.by_running = limit.get(limit::max_running);
    store.for_each(
        job::limit_running,
        {same_as(job::limit_name, limit, limit::name), equal(job::limit_key, key)},
        [&](const Row& job) {
            places.by_running--;
            places.unsure += static_cast<int>(job.presence != Presence::settled);
            return Next::go_on;
        },
        table::kWithUncommitted);
}

// Starts are numbered, so the two ends of the stretch give its count. One that was rolled back
// leaves a gap, which only makes the count too high until it has left the stretch.
void count_starts(Store& store, const Row& limit, MaybeKey key, WallTime now, Places& places) {
    const Duration per = pg::duration_of(limit.get(limit::per));
    const Keys starts{same_as(limit_start::limit_name, limit, limit::name),
                      equal(limit_start::limit_key, key.value_or("")),
                      at_most(limit_start::started_at, add(now, kClockSlack))};
    const auto oldest = store.first(limit_start::by_key,
                                    starts.with(above(limit_start::started_at, add(now, -per))),
                                    table::kWithUncommitted);
    if (const auto newest =
            store.first(limit_start::by_key, starts, {BackwardScanDirection, true})) {
        places.last_number = newest->get(limit_start::number);
        places.last_start = newest->get(limit_start::started_at);
    }
    const int64 count = oldest ? places.last_number - oldest->get(limit_start::number) + 1 : 0;
    places.by_rate = limit.get(limit::rate) - std::max<int64>(count, 0);
    places.rate_opens_at = add(oldest ? oldest->get(limit_start::started_at) : now, per);
}

}  // namespace

Places count_places(Store& store, const std::optional<Row>& limit, MaybeKey key, WallTime now) {
    Places places;
    if (limit && limit->has(limit::max_running)) {
        count_running(store, *limit, key, places);
    }
    if (limit && limit->has(limit::rate)) {
        count_starts(store, *limit, key, now, places);
    }
    return places;
}

void record_start(Store& store, const Row& limit, MaybeKey key, const Places& places) {
    const WallTime now = std::max(pg::now(), places.last_start);
    Row start(Table::limit_starts);
    start.copy(limit_start::limit_name, limit, limit::name);
    start.set(limit_start::limit_key, key.value_or(""));
    start.set(limit_start::started_at, now);
    start.set(limit_start::number, places.last_number + 1);
    start.set(limit_start::expires_at, add(now, pg::duration_of(limit.get(limit::per))));
    store.insert(start);
}

bool prune_limit_starts(Store& store) {
    int removed = 0;
    store.for_each(limit_start::expiring,
                   {at_most(limit_start::expires_at, pg::now() - kClockSlack)}, [&](Row& start) {
                       if (store.lock(start, Wait::no) == Lock::taken) {
                           store.remove(start);
                           removed++;
                       }
                       return removed < kPruneBatch ? Next::go_on : Next::stop;
                   });
    return removed == kPruneBatch;
}

}  // namespace recur::gates
