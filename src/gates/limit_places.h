// Counting the free places of one key of a limit: by its running jobs, and by its recent starts.
#pragma once

#include "gates/store.h"

namespace recur::gates {

using MaybeKey = std::optional<std::string_view>;

struct Places {
    static constexpr int64 kNoBound = PG_INT32_MAX;

    int64 by_running = kNoBound;  // free even if every uncommitted start commits, and no end does
    int64 unsure = 0;             // taken by rows that some other transaction is changing
    int64 by_rate = kNoBound;
    WallTime rate_opens_at = kNever;
    int64 last_number = 0;
    WallTime last_start = kLongAgo;

    [[nodiscard]] int64 free() const { return std::min(by_running, by_rate); }
    [[nodiscard]] int64 free_at_best() const { return std::min(by_running + unsure, by_rate); }
};

// A limit that has gone limits nothing.
Places count_places(Store& store, const std::optional<Row>& limit, MaybeKey key, WallTime now);

// Counts a start against a rate. The caller has held the key's lock since it counted `places`.
void record_start(Store& store, const Row& limit, MaybeKey key, const Places& places);

// Deletes a batch of the starts that no rate counts any more. True if more may be left.
bool prune_limit_starts(Store& store);

}  // namespace recur::gates
