// Store: ids for new schedules and jobs.
#include "pg/role.h"
#include "replication/promotion.h"
#include "table/store.h"

namespace recur::table {
namespace {

// The last stretch is walked and not jumped. Only a session that draws an id above `highest` goes
// on without the lock, and so none can be handed an id that setval() then hands out again.
constexpr int64 kWalkedStretch = 10000;

// No use gets a sequence this far, but pg_write_all_data may call setval() and so exhaust it.
constexpr int64 kBeyondUse = PG_INT64_MAX / 2;

bool is_far_ahead(int64 id, int64 highest) {
    return id > kBeyondUse && id - kWalkedStretch > highest;
}

bool is_usable(int64 id, int64 highest) { return id > highest && !is_far_ahead(id, highest); }

void set_sequence(Oid sequence, int64 value, Oid owner) {
    pg::as_role(owner, [&] {
        DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence), Int64GetDatum(value));
    });
}

int64 draw_above(Oid sequence, int64 highest, Oid table_owner) {
    LockDatabaseObject(RelationRelationId, sequence, 0, ExclusiveLock);
    int64 id = 0;
    while (!is_usable(id = nextval_internal(sequence, false), highest)) {
        CHECK_FOR_INTERRUPTS();
        if (id < highest - kWalkedStretch || is_far_ahead(id, highest)) {
            set_sequence(sequence, std::max<int64>(highest - kWalkedStretch, 1), table_owner);
        }
    }
    UnlockDatabaseObject(RelationRelationId, sequence, 0, ExclusiveLock);
    return id;
}

}  // namespace

// History outlives its schedule, and must not pass to a new one.
int64 Store::highest_id(Table table) {
    const auto highest = [&](const Index& index, const AnyColumn& column) {
        const auto value = first_value(index, {}, column, BackwardScanDirection);
        return value ? DatumGetInt64(value->value) : 0;
    };
    if (table == Table::jobs) {
        return highest(job::by_id, job::id);
    }
    return std::max({highest(schedule::by_id, schedule::id),
                     highest(job::history, job::schedule_id), highest(job::turns, job::schedule_id),
                     highest(skip::history, skip::schedule_id),
                     highest(schedule_change::history, schedule_change::schedule_id)});
}

int64 Store::next_id(Table table) {
    OpenTable& open = open_table(table);
    if (!OidIsValid(open.sequence)) {
        open.last_id = highest_id(table);
        open.sequence =
            catalog::sequence_oid(table == Table::jobs ? "jobs_id_seq" : "schedules_id_seq");
    }
    static bool has_checked_timeline = false;
    if (table == Table::jobs && !has_checked_timeline) {
        replication::skip_lost_ids(open.sequence, catalog::sequence_oid("jobs_timeline_seq"));
        has_checked_timeline = true;
    }
    const int64 id = nextval_internal(open.sequence, false);
    open.last_id = is_usable(id, open.last_id)
                       ? id
                       : draw_above(open.sequence, highest_id(table), open.heap->rd_rel->relowner);
    return open.last_id;
}

}  // namespace recur::table
