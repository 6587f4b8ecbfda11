#include "ipc/dead_entries.h"

#include "ipc/segment.h"
#include "pg/clock.h"

namespace recur::ipc::dead_entries {
namespace {

// VACUUM removes the entries in the end, and watching a range is not free.
constexpr Duration kLifetime = 60s;

struct Watched {
    pg_atomic_uint64 range;
    slock_t mutex;
    SteadyTime expires_at;
    uint64 inserts;
    std::array<Place, 16> latest_inserts;
    Stretches for_all;
    Stretches for_one;
    // The subtransaction that last added to for_one. No rollback can bring back what had been
    // deleted by then without taking that one along.
    TransactionId one;

    bool is(uint64 wanted) { return pg_atomic_read_u64(&range) == wanted; }

    // Forgets them if the log no longer has all of those inserts.
    void fill_since(uint64 first_insert, Stretches& stretches) const {
        if (inserts - first_insert > latest_inserts.size()) {
            stretches = {};
            return;
        }
        for (uint64 i = first_insert; i < inserts; i++) {
            stretches.fill(latest_inserts[i % latest_inserts.size()]);
        }
    }

    void start_over(uint64 new_range, SteadyTime now) {
        pg_atomic_write_u64(&range, new_range);
        expires_at = now + kLifetime;
        inserts += latest_inserts.size() + 1;
        for_all = for_one = {};
    }
};

struct Ranges {
    static constexpr const char* kName = "pg_recur dead entries";

    std::array<Watched, 256> all;

    void set_up() {
        for (Watched& watched : all) {
            pg_atomic_init_u64(&watched.range, 0);
            SpinLockInit(&watched.mutex);
        }
    }
};

using Shared = Segment<Ranges>;

template <typename Action>
void with_slot(uint64 range, Action action) {
    Watched& slot = Shared::get()->all[range % Shared::get()->all.size()];
    SpinLockAcquire(&slot.mutex);
    action(slot);
    SpinLockRelease(&slot.mutex);
}

bool may_be_watched(uint64 range) {
    Ranges* ranges = Shared::get();
    return ranges != nullptr && ranges->all[range % ranges->all.size()].is(range);
}

}  // namespace

void request_memory() { Shared::request(); }

void watch(uint64 range) {
    const SteadyTime now = pg::steady_now();
    with_slot(range, [&](Watched& slot) {
        if (!slot.is(range)) {
            slot.start_over(range, now);
        }
    });
}

bool read(uint64 range, Known& known) {
    if (!may_be_watched(range)) {
        return false;
    }
    const SteadyTime now = pg::steady_now();
    TransactionId one = InvalidTransactionId;
    bool is_watched = false;
    with_slot(range, [&](Watched& slot) {
        if (slot.expires_at <= now) {
            slot.start_over(0, now);
        }
        is_watched = slot.is(range);
        known = {range, slot.inserts, slot.for_all, slot.for_one};
        one = slot.one;
    });
    if (!TransactionIdIsCurrentTransactionId(one)) {
        known.for_us = {};
    }
    return is_watched;
}

void catch_up(Known& known) {
    with_slot(known.range, [&](const Watched& slot) {
        slot.fill_since(known.inserts, known.for_all);
        slot.fill_since(known.inserts, known.for_us);
    });
}

void report(const Known& basis, const Stretch& stretch, bool is_only_for_us) {
    const TransactionId us = is_only_for_us ? GetCurrentTransactionId() : InvalidTransactionId;
    Stretches found = is_only_for_us ? basis.for_us : Stretches();
    found.add(stretch);
    with_slot(basis.range, [&](Watched& slot) {
        slot.fill_since(basis.inserts, found);
        if (is_only_for_us && slot.is(basis.range)) {
            slot.for_one = found;
            slot.one = us;
        } else {
            for (const Stretch& each : found) {
                if (each.worth > 0) {
                    slot.for_all.add(each);
                }
            }
        }
    });
}

void note_insert(uint64 range, const Place& place) {
    pg_memory_barrier();
    if (may_be_watched(range)) {
        with_slot(range, [&](Watched& slot) {
            slot.latest_inserts[slot.inserts++ % slot.latest_inserts.size()] = place;
            slot.for_all.fill(place);
            slot.for_one.fill(place);
        });
    }
}

}  // namespace recur::ipc::dead_entries
