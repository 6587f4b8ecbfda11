#include "replication/promotion.h"

#include "pg/role.h"

namespace recur::replication {
namespace {

constexpr int64 kJump = 1'000'000'000;
constexpr int64 kMostJumps = 1000;

int64 last_value(Oid sequence) {
    LOCAL_FCINFO(call, 1);
    InitFunctionCallInfoData(*call, nullptr, 1, InvalidOid, nullptr, nullptr);
    call->args[0] = {ObjectIdGetDatum(sequence), false};
    const Datum value = pg_sequence_last_value(call);
    return call->isnull ? 0 : DatumGetInt64(value);
}

void set_value(Oid sequence, int64 value) {
    DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence), Int64GetDatum(value));
}

void jump_unless_noted(Oid ids, Oid timeline_sequence, int64 timeline) {
    if (last_value(timeline_sequence) == timeline) {
        return;
    }
    LockDatabaseObject(RelationRelationId, ids, 0, ExclusiveLock);
    if (const int64 noted = last_value(timeline_sequence); noted != timeline) {
        // A primary in between has jumped too, and that may be among what was lost.
        const int64 jump = kJump * std::clamp<int64>(timeline - noted, 1, kMostJumps);
        set_value(ids, std::min(last_value(ids), PG_INT64_MAX - jump) + jump);
        set_value(timeline_sequence, timeline);
    }
    UnlockDatabaseObject(RelationRelationId, ids, 0, ExclusiveLock);
}

}  // namespace

void skip_lost_ids(Oid ids, Oid timeline_sequence) {
    pg::as_role(BOOTSTRAP_SUPERUSERID,
                [&] { jump_unless_noted(ids, timeline_sequence, GetWALInsertionTimeLine()); });
}

}  // namespace recur::replication
