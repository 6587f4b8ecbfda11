#include "launcher/lanes.h"

#include "ipc/dispatch.h"

namespace recur::launcher::lanes {

using ipc::Kind;
using ipc::LaneKey;
using ipc::Outcome;

namespace {

constexpr Duration kFirstBackOff = 50ms;
constexpr int kMostDoublings = 7;

// The back-off grows only while workers keep failing sooner than this.
constexpr Duration kSoundAfter = 1s;

HTAB* table = nullptr;
uint64 listings = 0;
SteadyTime list_again_at{};

Lane& enter(const LaneKey& key) {
    bool found = false;
    auto* lane = static_cast<Lane*>(hash_search(table, &key, HASH_ENTER, &found));
    if (!found) {
        *lane = Lane{key, {key.kind, key.owner}};
    }
    return *lane;
}

template <typename Visit>
void for_each(Visit visit) {
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, table);
    while (auto* lane = static_cast<Lane*>(hash_seq_search(&scan))) {
        visit(*lane);
    }
}

void forget(const Lane& lane) { hash_search(table, &lane.key, HASH_REMOVE, nullptr); }

// pg_extension is not shared, so only a scheduler can tell whether a database has the extension.
void list_databases() {
    listings++;
    MemoryContext caller = CurrentMemoryContext;
    StartTransactionCommand();
    // Sets the horizon that reading a page may prune by.
    GetTransactionSnapshot();
    Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
    TableScanDesc scan = table_beginscan_catalog(catalog, 0, nullptr);
    while (HeapTuple tuple = heap_getnext(scan, ForwardScanDirection)) {
        auto* database = reinterpret_cast<Form_pg_database>(GETSTRUCT(tuple));
        if (database->datallowconn && !database->datistemplate &&
            !database_is_invalid_form(database)) {
            enter(ipc::scheduler_lane(database->oid)).listed_in = listings;
        }
    }
    table_endscan(scan);
    table_close(catalog, AccessShareLock);
    CommitTransactionCommand();
    MemoryContextSwitchTo(caller);

    for_each([](const Lane& lane) {
        const Lane* scheduler = find(ipc::scheduler_lane(lane.key.database));
        if (scheduler == nullptr || scheduler->listed_in != listings) {
            forget(lane);
        }
    });
    list_again_at = pg::steady_now() + kLongestSleep;
}

// A database that is not listed needs no notice: its first scheduler reads everything.
void read_notice(ipc::Pool& locked, const ipc::Notice& notice) {
    Lane* scheduler = find(ipc::scheduler_lane(notice.lane.database));
    if (scheduler == nullptr) {
        list_again_at = {};
        return;
    }
    // Where the extension is too new every call fails, so only a new installation tells the
    // scheduler anything.
    if (scheduler->closure == Closure::disabled ||
        (scheduler->closure == Closure::unsupported && notice.lane.kind != Kind::scheduler)) {
        return;
    }
    scheduler->closure = Closure::none;
    Lane& lane = enter(notice.lane);
    lane.closure = lane.closure == Closure::unsupported ? Closure::none : lane.closure;
    lane.state.due_at = std::min(lane.state.due_at, notice.due_at);
    lane.state.expected = std::max(lane.state.expected, notice.expected);
    // It may have been given a worker since the notice was sent, and then the slot is what counts.
    if (notice.expected == 0) {
        ipc::tell_lane(locked, notice.lane, ipc::chores_at(notice.due_at));
    }
}

// A lane that has a worker sends no notice, and that worker may be older than this launcher.
void enter_lanes_with_workers() {
    ipc::with_pool_locked([](const ipc::Pool& pool) {
        for (const ipc::Slot& slot : pool) {
            if (slot.state != ipc::SlotState::free &&
                find(ipc::scheduler_lane(slot.lane.database)) != nullptr) {
                enter(slot.lane);
            }
        }
    });
}

// Whichever worker finds it out speaks for all. If the database opens again, its scheduler reads
// from the tables which lanes have work.
void close_unsupported(Oid database) {
    for_each([&](Lane& lane) {
        if (lane.key.database == database) {
            lane.closure = Closure::unsupported;
            lane.state.due_at = kNever;
        }
    });
}

}  // namespace

void create() {
    HASHCTL options{};
    options.keysize = sizeof(LaneKey);
    options.entrysize = sizeof(Lane);
    table = hash_create("pg_recur lanes", 16, &options, HASH_ELEM | HASH_BLOBS);
}

Lane* find(const LaneKey& key) {
    return static_cast<Lane*>(hash_search(table, &key, HASH_FIND, nullptr));
}

void read_mailbox() {
    bool catalog_changed = false;
    bool overflowed = false;
    ipc::with_pool_locked([&](ipc::Pool& pool) {
        ipc::Mailbox& mailbox = pool.mailbox;
        std::for_each_n(mailbox.notices.begin(), std::exchange(mailbox.count, 0),
                        [&](const ipc::Notice& notice) { read_notice(pool, notice); });
        catalog_changed = std::exchange(mailbox.catalog_changed, false);
        overflowed = std::exchange(mailbox.overflowed, false);
        for (ipc::Slot& slot : pool) {
            slot.is_stale = slot.is_stale || catalog_changed;
        }
        if (overflowed) {
            ipc::ask_all_to_recheck(pool);
        }
    });
    if (catalog_changed || overflowed || pg::steady_now() >= list_again_at) {
        list_databases();
    }
    for_each([&](Lane& lane) {
        policy::Lane& state = lane.state;
        if (catalog_changed) {
            state.not_before = {};
            state.role_cap = 0;
            lane.refusal = {};
        }
        const bool waits_for_settings =
            lane.closure == Closure::disabled || lane.closure == Closure::unsupported;
        if ((catalog_changed && waits_for_settings) || overflowed) {
            lane.closure = Closure::none;
            state.due_at = kLongAgo;
        }
        const bool has_nothing = state.plan.workers == 0 && state.due_at == kNever &&
                                 state.expected == 0 && lane.closure != Closure::disabled;
        if (lane.key.kind != Kind::scheduler && has_nothing) {
            forget(lane);
        }
    });
    enter_lanes_with_workers();
}

void reconsider_all() {
    ipc::report_catalog_change();
    for_each([](const Lane& lane) {
        if (lane.key.kind == Kind::scheduler && lane.closure == Closure::none) {
            ipc::post(lane.key, ipc::kRecheck);
        }
    });
}

void absorb_exit(const ipc::Slot& slot) {
    Lane* lane = find(slot.lane);
    if (lane == nullptr) {
        return;
    }
    policy::Lane& state = lane->state;
    state.left_at = pg::steady_now();
    const bool was_sound = state.left_at - slot.started_at > kSoundAfter;
    lane->failures = slot.outcome != Outcome::failed ? 0 : was_sound ? 1 : lane->failures + 1;
    state.due_at = kLongAgo;
    // What a stale worker found out may no longer hold, so another is to look.
    switch (slot.outcome) {
        case Outcome::finished:
            state.due_at = slot.due_at;
            state.role_cap = slot.is_stale ? state.role_cap : slot.role_cap;
            break;
        case Outcome::failed:
            state.not_before =
                state.left_at +
                (kFirstBackOff * (1 << std::min(lane->failures - 1, kMostDoublings)));
            list_again_at = {};
            break;
        case Outcome::refused:
            lane->refusal = slot.is_stale ? ipc::Refusal{} : slot.refusal;
            break;
        case Outcome::disabled:
            lane->closure = slot.is_stale ? Closure::none : Closure::disabled;
            break;
        case Outcome::absent:
            // The extension may have been created since the worker looked.
            state.due_at = slot.wake_up.due_at();
            if (state.due_at == kNever && slot.lane.kind == Kind::scheduler) {
                lane->closure = Closure::absent;
            }
            break;
        case Outcome::unsupported:
            close_unsupported(slot.lane.database);
            break;
    }
}

policy::Span<Lane*> all() {
    policy::Span<Lane*> lanes{
        static_cast<Lane**>(palloc(sizeof(void*) * hash_get_num_entries(table))), 0};
    for_each([&](Lane& lane) { lanes.first[lanes.size++] = &lane; });
    return lanes;
}

}  // namespace recur::launcher::lanes
