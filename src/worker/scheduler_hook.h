// Lets a companion act when a database's scheduler starts.
#pragma once

namespace recur::worker {

// Called in a transaction of its own, once the scheduler may work, and again if it raises.
inline void (*scheduler_start_hook)() = nullptr;

}  // namespace recur::worker
