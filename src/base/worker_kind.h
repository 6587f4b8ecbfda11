#pragma once

#include <cstdint>

namespace recur {

// As wide as an Oid, so that ipc::LaneKey has no padding and can be a hash key.
enum class WorkerKind : uint32_t { scheduler, executor, companion };

}  // namespace recur
