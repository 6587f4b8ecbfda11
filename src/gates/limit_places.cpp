#include "gates/limit_places.h"

#include "ipc/direct_writes.h"
#include "ipc/running_counts.h"
#include "table/name_lock.h"

namespace recur::gates {
namespace {

// A start further ahead than this is from before the clock was set back.
constexpr Duration kClockSlack = 60s;

constexpr int kPruneBatch = 1000;

// A limit that is no wider is always counted.
constexpr int kNarrow = 64;

using SharedName = ipc::running_counts::Name;

SharedName shared_name(std::string_view name, MaybeKey key) {
    using namespace ipc::direct_writes;
    const uint64 seed = seed_for(table::catalog::table_oid(Table::jobs));
    return {seed, add_to_name(add_to_name(seed, name), key)};
}

SharedName shared_name(const Row& job) {
    return shared_name(job.get(job::limit_name), job.find(job::limit_key));
}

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

void count_wide(Store& store, const Row& limit, MaybeKey key, Count count, Places& places) {
    const std::string_view name = limit.get(limit::name);
    const SharedName shared = shared_name(name, key);
    const int64 width = limit.get(limit::max_running);
    if (const auto taken = ipc::running_counts::at_most(shared);
        count == Count::at_least && taken && *taken < width) {
        places.by_running = width - *taken;
        places.unsure = 1;
        return;
    }
    table::with_key_locked(Table::limits, name, key.value_or(""), [&] {
        count_running(store, limit, key, places);
        ipc::running_counts::set(shared, width - places.by_running);
        return true;
    });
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

Places count_places(Store& store, const std::optional<Row>& limit, MaybeKey key, WallTime now,
                    Count count) {
    Places places;
    if (limit && limit->find(limit::max_running) > kNarrow) {
        count_wide(store, *limit, key, count, places);
    } else if (limit && limit->has(limit::max_running)) {
        count_running(store, *limit, key, places);
    }
    if (limit && limit->has(limit::rate)) {
        count_starts(store, *limit, key, now, places);
    }
    return places;
}

void note_start(Store& store, const std::optional<Row>& limit, const Row& job,
                const Places& places) {
    ipc::running_counts::note_start(shared_name(job));
    if (!limit || !limit->has(limit::rate)) {
        return;
    }
    const WallTime now = std::max(pg::now(), places.last_start);
    Row start(Table::limit_starts);
    start.copy(limit_start::limit_name, job, job::limit_name);
    start.set(limit_start::limit_key, job.find(job::limit_key).value_or(""));
    start.set(limit_start::started_at, now);
    start.set(limit_start::number, places.last_number + 1);
    start.set(limit_start::expires_at, add(now, pg::duration_of(limit->get(limit::per))));
    store.insert(start);
}

void note_end(const Row& job) { ipc::running_counts::note_end(shared_name(job)); }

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
