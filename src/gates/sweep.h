// A walk through all that waits, which reviews it in case a request has been lost. It goes on over
// several transactions, so that a large backlog holds up nothing else.
#pragma once

#include "gates/store.h"

namespace recur::gates {

class Sweep {
public:
    using Columns = std::initializer_list<const table::AnyColumn*>;

    // Notes reviews, only a batch of them if the store is in a hurry. True if those were the last.
    bool go_on(Store& store);

    // For Watcher::note_all(), which must make the same calls each time. Calls `visit` with the
    // keys of each group of entries that are equal in the index's first columns, unless an earlier
    // transaction has. The entries may all be dead.
    template <typename Visit>
    void for_each_group(Store& store, const table::Index& index, Columns columns, Visit visit) {
        walk(
            store, index, columns,
            [](void* each, const Keys& keys) { (*static_cast<Visit*>(each))(keys); }, &visit);
    }

private:
    using Visitor = void (*)(void*, const Keys&);

    void walk(Store& store, const table::Index& index, Columns columns, Visitor visit,
              void* argument);
    void stop_at(const std::optional<Keys>& group);

    int walks_done_ = 0;
    int walks_begun_ = 0;             // in this transaction
    int visited_ = 0;                 // likewise
    std::optional<Keys> stopped_at_;  // the last group of the walk that is under way
    MemoryContext memory_ = nullptr;
};

}  // namespace recur::gates
