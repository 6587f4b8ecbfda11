#include "ipc/running_counts.h"

#include "ipc/direct_writes.h"
#include "ipc/segment.h"

namespace recur::ipc::running_counts {
namespace {

struct Count {
    uint64 key;
    uint64 version;
    int64 at_most;
};

struct Counts {
    static constexpr const char* kName = "pg_recur running counts";

    std::array<Count, 1024> all;

    void set_up() {}
};

using Shared = Segment<Counts>;

// The jobs of one key that the current transaction has ended.
struct Ends {
    uint64 key;
    int64 all;
    int64 standing;  // those that no savepoint can have brought back
    int64 counted;   // those standing that are sure to be in the number of `version`
    uint64 version;
};

std::array<Ends, 16> ends;
size_t keys_with_ends = 0;
bool has_unlisted_ends = false;
uint64 seed_of_first_end = 0;

Ends* find_ends(uint64 key) {
    Ends* const end = ends.data() + keys_with_ends;
    Ends* found = std::find_if(ends.data(), end, [&](const Ends& each) { return each.key == key; });
    return found != end ? found : nullptr;
}

// `action` is called if the key has a number.
template <typename Action>
void with_count(uint64 key, Action action) {
    Shared::with_lock([&](Counts& locked) {
        if (Count& count = locked.all[key % locked.all.size()]; count.key == key) {
            action(count);
        }
    });
}

int64 ended_among(const Count& count) {
    const Ends* own = find_ends(count.key);
    return own != nullptr && own->version == count.version ? own->counted : 0;
}

void at_transaction_event(XactEvent event, void* /*unused*/) {
    if (event == XACT_EVENT_COMMIT) {
        std::for_each_n(ends.begin(), keys_with_ends, [](const Ends& own) {
            with_count(own.key, [](Count& count) { count.at_most -= ended_among(count); });
        });
    }
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE) {
        keys_with_ends = 0;
        has_unlisted_ends = false;
    }
}

void at_subtransaction_event(SubXactEvent event, SubTransactionId /*id*/,
                             SubTransactionId /*parent*/, void* /*unused*/) {
    if (event == SUBXACT_EVENT_ABORT_SUB) {
        std::for_each_n(ends.begin(), keys_with_ends,
                        [](Ends& own) { own.standing = own.counted = 0; });
    }
}

}  // namespace

void request_memory() {
    Shared::request();
    RegisterXactCallback(at_transaction_event, nullptr);
    RegisterSubXactCallback(at_subtransaction_event, nullptr);
}

std::optional<int64> at_most(Name name) {
    std::optional<int64> found;
    if (direct_writes::are_absent()) {
        with_count(name.hash,
                   [&](const Count& count) { found = count.at_most - ended_among(count); });
    }
    return found;
}

// For the others, the jobs that this transaction has ended are still running. So it cannot
// tell them a number if it may have ended some that it cannot find under this name.
void set(Name name, int64 counted) {
    Ends* own = find_ends(name.hash);
    if (!direct_writes::are_absent() || (own == nullptr && has_unlisted_ends) ||
        (keys_with_ends > 0 && seed_of_first_end != name.seed)) {
        return;
    }
    Shared::with_lock([&](Counts& locked) {
        Count& count = locked.all[name.hash % locked.all.size()];
        count = {name.hash, count.version + 1, counted + (own != nullptr ? own->all : 0)};
        if (own != nullptr) {
            own->counted = own->standing;
            own->version = count.version;
        }
    });
}

void note_start(Name name) {
    with_count(name.hash, [](Count& count) { count.at_most++; });
}

void note_end(Name name) {
    seed_of_first_end = keys_with_ends == 0 ? name.seed : seed_of_first_end;
    Ends* own = find_ends(name.hash);
    if (own == nullptr && (keys_with_ends == ends.size() || Shared::get() == nullptr)) {
        has_unlisted_ends = true;
        return;
    }
    if (own == nullptr) {
        own = &ends[keys_with_ends++];
        *own = {name.hash, 0, 0, 0, 0};
    }
    own->all++;
    own->standing++;
    with_count(name.hash, [&](const Count& count) {
        own->counted = ended_among(count) + 1;
        own->version = count.version;
    });
}

}  // namespace recur::ipc::running_counts
