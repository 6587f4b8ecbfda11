// Locks on a name, for what has no row to lock or whose row must stay unlocked. Two names may share
// a lock by chance, which only makes one wait for the other.
#pragma once

#include "table/catalog.h"

namespace recur::table {

inline LOCKTAG name_lock(Table table, uint16 purpose, std::string_view name,
                         std::string_view key = {}) {
    const auto hash = [](std::string_view text) {
        return hash_bytes(reinterpret_cast<const unsigned char*>(text.data()),
                          static_cast<int>(text.size()));
    };
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, catalog::table_oid(table),
                       hash_combine(hash(name), hash(key)), purpose);
    return tag;
}

// A row that others refer to by name. Those who start to use it take RowShareLock, and whoever
// removes it ExclusiveLock. Both last until the transaction ends.
inline void lock_name(Table table, std::string_view name, LOCKMODE mode) {
    const LOCKTAG tag = name_lock(table, 0, name);
    LockAcquire(&tag, mode, false, false);
}

// Makes looking and then writing one step, without keeping others out until the commit. They must
// therefore look at uncommitted rows too. `action` must not wait for another transaction.
template <typename Action>
auto with_key_locked(Table table, std::string_view name, std::string_view key, Action action) {
    const LOCKTAG tag = name_lock(table, 1, name, key);
    LockAcquire(&tag, ExclusiveLock, false, false);
    const auto result = action();
    LockRelease(&tag, ExclusiveLock, false);
    return result;
}

}  // namespace recur::table
