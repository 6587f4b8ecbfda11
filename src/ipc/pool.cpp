#include "ipc/pool.h"

namespace recur::ipc {
namespace {

constexpr const char* kName = "pg_recur";

shmem_request_hook_type next_request_hook = nullptr;
shmem_startup_hook_type next_startup_hook = nullptr;

Size pool_size() {
    return add_size(MAXALIGN(sizeof(Pool)), mul_size(max_worker_processes, sizeof(Slot)));
}

void request_memory() {
    if (next_request_hook != nullptr) {
        next_request_hook();
    }
    RequestAddinShmemSpace(pool_size());
    RequestNamedLWLockTranche(kName, 1);
}

void attach_memory() {
    if (next_startup_hook != nullptr) {
        next_startup_hook();
    }
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    bool found = false;
    void* memory = ShmemInitStruct(kName, pool_size(), &found);
    pool = static_cast<Pool*>(memory);
    if (!found) {
        memset(memory, 0, pool_size());
        pool->lock = &GetNamedLWLockTranche(kName)->lock;
        pool->ran_short_at = kLongAgo;
        pool->slot_count = max_worker_processes;
        pool->slots = reinterpret_cast<Slot*>(static_cast<char*>(memory) + MAXALIGN(sizeof(Pool)));
    }
    LWLockRelease(AddinShmemInitLock);
}

}  // namespace

Pool* pool = nullptr;
Slot* my_slot = nullptr;

void Pool::wake_launcher() const {
    if (launcher != nullptr) {
        SetLatch(launcher);
    }
}

void request_pool() {
    next_request_hook = shmem_request_hook;
    shmem_request_hook = request_memory;
    next_startup_hook = shmem_startup_hook;
    shmem_startup_hook = attach_memory;
}

}  // namespace recur::ipc
