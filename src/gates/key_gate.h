// The gate for unique_key. Of an owner's unfinished jobs with one key, one holds it, which a unique
// index enforces. The others follow it, blocked, and the oldest takes the key when it is free.
#pragma once

#include "gates/store.h"

namespace recur::gates {

extern const Gate& kKeyGate;
constexpr Blocker kUniqueKey = "unique_key";

enum class OnDuplicate { keep, follow, replace };
constexpr std::array<std::string_view, 3> kOnDuplicateNames{"keep", "follow", "replace"};

// Inserts a job that has a unique_key, or finds one that stands for it. Returns the id.
int64 enqueue_with_key(Store& store, Row& job, OnDuplicate policy);

// Applies `event`, which makes a locked, finished job pending. Raises 23505 if its key is held.
bool revive_with_key(Store& store, Row& job, const Event& event);

}  // namespace recur::gates
