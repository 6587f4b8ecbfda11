#include "ipc/direct_writes.h"

#include "ipc/segment.h"

namespace recur::ipc::direct_writes {
namespace {

struct Seeds {
    static constexpr const char* kName = "pg_recur seeds";

    std::array<pg_atomic_uint64, 64> by_database;

    void set_up() {
        for (pg_atomic_uint64& seed : by_database) {
            uint64 random = 0;
            if (!pg_strong_random(&random, sizeof(random))) {
                elog(ERROR, "could not generate a random seed");
            }
            pg_atomic_init_u64(&seed, random);
        }
    }

    pg_atomic_uint64* own() { return &by_database[MyDatabaseId % by_database.size()]; }
};

using Shared = Segment<Seeds>;

bool has_written = false;

// Before the commit, so that no row is visible while the old facts hold. The rows are in the
// indexes by then, where whoever gathers new facts meets them.
void at_transaction_event(XactEvent event, void* /*unused*/) {
    if (std::exchange(has_written, false) &&
        (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)) {
        pg_atomic_fetch_add_u64(Shared::get()->own(), 1);
    }
}

}  // namespace

void request_memory() {
    Shared::request();
    RegisterXactCallback(at_transaction_event, nullptr);
}

void note() { has_written = true; }

// To a standby, each write that it replays is a direct one.
bool are_absent() { return Shared::get() != nullptr && !has_written && !RecoveryInProgress(); }

uint64 seed_for(Oid table) {
    Seeds* seeds = Shared::get();
    return seeds == nullptr ? 0
                            : hash_bytes_uint32_extended(
                                  table, hash_bytes_uint32_extended(
                                             MyDatabaseId, pg_atomic_read_u64(seeds->own())));
}

}  // namespace recur::ipc::direct_writes
