// Store: ids for new schedules and jobs.
#include "store/store.h"

namespace recur::store {
namespace {

// The last stretch is walked and not jumped. Only a session that draws an id above `highest` goes
// on without the lock, and so none can be handed an id that setval() then hands out again.
constexpr int64 kWalkedStretch = 10000;

void set_sequence(Oid sequence, int64 value, Oid as_role) {
    Oid caller = InvalidOid;
    int context = 0;
    GetUserIdAndSecContext(&caller, &context);
    SetUserIdAndSecContext(as_role, context | SECURITY_LOCAL_USERID_CHANGE);
    DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence), Int64GetDatum(value));
    SetUserIdAndSecContext(caller, context);
}

int64 draw_above(Oid sequence, int64 highest, Oid table_owner) {
    LockDatabaseObject(RelationRelationId, sequence, 0, ExclusiveLock);
    int64 id = nextval_internal(sequence, false);
    if (id < highest - kWalkedStretch) {
        set_sequence(sequence, highest - kWalkedStretch, table_owner);
    }
    while (id <= highest) {
        CHECK_FOR_INTERRUPTS();
        id = nextval_internal(sequence, false);
    }
    UnlockDatabaseObject(RelationRelationId, sequence, 0, ExclusiveLock);
    return id;
}

}  // namespace

int64 Store::next_id(Table table) {
    OpenTable& open = open_table(table);
    if (OidIsValid(open.sequence)) {
        return nextval_internal(open.sequence, false);
    }
    // History outlives its schedule, and must not pass to a new one.
    const int64 highest =
        table == Table::jobs
            ? highest_key(jobs::by_id)
            : std::max({highest_key(schedules::by_id), highest_key(jobs::history),
                        highest_key(jobs::unfinished), highest_key(skips::history)});
    open.sequence =
        catalog::sequence_oid(table == Table::jobs ? "jobs_id_seq" : "schedules_id_seq");
    const int64 id = nextval_internal(open.sequence, false);
    return id > highest ? id : draw_above(open.sequence, highest, open.heap->rd_rel->relowner);
}

}  // namespace recur::store
