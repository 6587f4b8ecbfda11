#include "claim/restore_lock.h"

namespace recur::claim {
namespace {

// An advisory lock outlives a failed statement, which a restore may well have. SQL can name only
// kinds 1 and 2, so no user can take this one.
LOCKTAG restore_lock() {
    constexpr uint16 kKind = 0x7263;
    LOCKTAG tag;
    SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, 0, kKind);
    return tag;
}

}  // namespace

// Loaders do not conflict with each other, nor do workers.
void begin_restore() {
    const LOCKTAG tag = restore_lock();
    LockAcquire(&tag, RowExclusiveLock, true, false);
}

bool restore_is_running() {
    const LOCKTAG tag = restore_lock();
    if (LockAcquire(&tag, ShareLock, true, true) == LOCKACQUIRE_NOT_AVAIL) {
        return true;
    }
    LockRelease(&tag, ShareLock, true);
    return false;
}

}  // namespace recur::claim
