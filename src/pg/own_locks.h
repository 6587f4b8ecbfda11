// The locks that this process holds.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// `visit` takes a LOCKTAG and the LOCKMASK of the modes that are held. This copies the whole
// server's lock table, as pg_locks does, since PostgreSQL offers no list of a process's own.
template <typename Visit>
void for_each_own_lock(Visit visit) {
    LockData* all = GetLockStatusData();
    std::for_each_n(all->locks, all->nelements, [&](const LockInstanceData& lock) {
        if (lock.pid == MyProcPid) {
            visit(lock.locktag, lock.holdMask);
        }
    });
    pfree(all->locks);
    pfree(all);
}

// `visit` takes the Oid and the Form_pg_class of each that still exists.
template <typename Visit>
void for_each_relation_locked_in(LOCKMASK modes, Visit visit) {
    for_each_own_lock([&](const LOCKTAG& tag, LOCKMASK held) {
        HeapTuple tuple = tag.locktag_type == LOCKTAG_RELATION && (held & modes) != 0
                              ? SearchSysCache1(RELOID, ObjectIdGetDatum(tag.locktag_field2))
                              : nullptr;
        if (HeapTupleIsValid(tuple)) {
            visit(tag.locktag_field2, *reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple)));
            ReleaseSysCache(tuple);
        }
    });
}

}  // namespace recur::pg
