// The gate for unique_key. Of an owner's unfinished runs with one key, one holds it. The others
// follow it, blocked, and the oldest takes the key when it is free.
//
// The holder is in one index while its first job is unfinished. When that job ends and has steps,
// it moves to another. So whoever wants the key looks in the two in that order, at uncommitted rows
// too, and under a short lock that keeps a new holder from coming in between. A unique index would
// check each new holder against every earlier one that an old snapshot keeps.
#pragma once

#include "gates/store.h"

namespace recur::gates {

extern const Gate& kKeyGate;
constexpr Blocker kUniqueKey = "unique_key";

enum class OnDuplicate { keep, follow, replace };
constexpr std::array<std::string_view, 3> kOnDuplicateNames{"keep", "follow", "replace"};

// Inserts a job that has a unique_key, or finds one that stands for it. Returns the id.
int64 enqueue_with_key(Store& store, Row& job, OnDuplicate policy);

// Runs `action`, which sets a locked first job's ended run going again, and returns its result.
// Raises 23505 if another run holds the job's key.
bool with_free_key(Store& store, const Row& job, bool (*action)(void*), void* argument);

template <typename Action>
bool with_free_key(Store& store, const Row& job, Action action) {
    return with_free_key(
        store, job, [](void* each) { return (*static_cast<Action*>(each))(); }, &action);
}

}  // namespace recur::gates
