// Counting the free places of one key of a limit: by its running jobs, and by its recent starts.
#pragma once

#include "gates/store.h"

namespace recur::gates {

using MaybeKey = std::optional<std::string_view>;

struct Places {
    static constexpr int64 kNoBound = PG_INT32_MAX;

    int64 by_running = kNoBound;  // free even if every uncommitted start commits, and no end does
    int64 unsure = 0;             // taken by rows that are being changed, or perhaps not at all
    int64 by_rate = kNoBound;
    WallTime rate_opens_at = kNever;
    int64 last_number = 0;
    WallTime last_start = kLongAgo;

    [[nodiscard]] int64 free() const { return std::min(by_running, by_rate); }
    [[nodiscard]] int64 free_at_best() const { return std::min(by_running + unsure, by_rate); }
};

// Counting the running jobs of a wide limit for each start and end would be quadratic. `at_least`
// may find fewer free places than there are, but never none while there is one.
enum class Count { at_least, exactly };

// A limit that has gone limits nothing.
Places count_places(Store& store, const std::optional<Row>& limit, MaybeKey key, WallTime now,
                    Count count = Count::at_least);

// For a job that has taken a place. The caller has held the key's lock since it counted `places`.
void note_start(Store& store, const std::optional<Row>& limit, const Row& job,
                const Places& places);

// For one that has given it up, as it was before.
void note_end(const Row& job);

// Deletes a batch of the starts that no rate counts any more. True if more may be left.
bool prune_limit_starts(Store& store);

}  // namespace recur::gates
