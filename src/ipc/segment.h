// A piece of shared memory of a fixed size, with a lock of its own.
#pragma once

#include "pg/postgres.h"

namespace recur::ipc {

// `Contents` has a kName, starts as zeros, and may do more in set_up().
template <typename Contents>
class Segment {
public:
    // While the library is being preloaded.
    static void request() {
        next_request_hook = std::exchange(shmem_request_hook, request_memory);
        next_startup_hook = std::exchange(shmem_startup_hook, attach);
    }

    // Null unless the library was preloaded.
    static Contents* get() { return contents; }

    // Does nothing unless the library was preloaded.
    template <typename Action>
    static void with_lock(Action action) {
        if (contents != nullptr) {
            LWLockAcquire(lock, LW_EXCLUSIVE);
            action(*contents);
            LWLockRelease(lock);
        }
    }

private:
    static void request_memory() {
        if (next_request_hook != nullptr) {
            next_request_hook();
        }
        RequestAddinShmemSpace(sizeof(Contents));
        RequestNamedLWLockTranche(Contents::kName, 1);
    }

    static void attach() {
        if (next_startup_hook != nullptr) {
            next_startup_hook();
        }
        LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
        bool found = false;
        void* memory = ShmemInitStruct(Contents::kName, sizeof(Contents), &found);
        contents = static_cast<Contents*>(memory);
        lock = &GetNamedLWLockTranche(Contents::kName)->lock;
        if (!found) {
            memset(memory, 0, sizeof(Contents));
            contents->set_up();
        }
        LWLockRelease(AddinShmemInitLock);
    }

    static inline Contents* contents = nullptr;
    static inline LWLock* lock = nullptr;
    static inline shmem_request_hook_type next_request_hook = nullptr;
    static inline shmem_startup_hook_type next_startup_hook = nullptr;
};

}  // namespace recur::ipc
