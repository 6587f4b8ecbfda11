#include "ipc/queues.h"

#include "ipc/segment.h"

namespace recur::ipc::queues {
namespace {

// A change can arrive with no note, through logical replication for one.
constexpr Duration kHintLifetime = 10s;

struct StoredHint {
    uint64 lane;
    uint64 turn;  // of the claim that read it last
    SteadyTime expires_at;
    Positions from;
    Positions announced;  // since that claim
};

struct Changed {
    Oid database;
    Name queue;
};

struct Queues {
    static constexpr const char* kName = "pg_recur queues";

    std::array<StoredHint, 512> hints;
    uint64 turns;
    std::array<Changed, 128> changed;
    int changed_count;
    uint64 losses;  // how often names have been lost

    void set_up() {}
    StoredHint& hint_for(uint64 lane) { return hints[lane % hints.size()]; }
};

using Shared = Segment<Queues>;

struct Note {
    uint64 lane;
    Name queue;
    Positions rewind;
};

// Of the current transaction. A note that a savepoint has undone does no harm.
std::array<Note, 16> notes;
int note_count = 0;
bool has_unknown_change = false;
bool has_removed = false;

void lose_names(Queues& locked) {
    locked.changed_count = 0;
    locked.losses++;
}

void deliver(Queues& locked, const Note& note) {
    if (StoredHint& hint = locked.hint_for(note.lane); hint.lane == note.lane) {
        hint.from = earliest_of(hint.from, note.rewind);
        hint.announced = earliest_of(hint.announced, note.rewind);
    }
    Changed* const end = locked.changed.data() + locked.changed_count;
    if (std::any_of(locked.changed.data(), end, [&](const Changed& each) {
            return each.database == MyDatabaseId &&
                   strcmp(each.queue.data(), note.queue.data()) == 0;
        })) {
        return;
    }
    if (locked.changed_count == static_cast<int>(locked.changed.size())) {
        lose_names(locked);
    } else {
        locked.changed[locked.changed_count++] = {MyDatabaseId, note.queue};
    }
}

// The commit is visible by now, and the scheduler is woken only later.
void at_transaction_event(XactEvent event, void* /*unused*/) {
    if (event == XACT_EVENT_COMMIT && has_unknown_change) {
        forget_all();
    } else if (event == XACT_EVENT_COMMIT && note_count > 0) {
        Shared::with_lock([](Queues& locked) {
            std::for_each_n(notes.begin(), note_count,
                            [&](const Note& note) { deliver(locked, note); });
        });
    }
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE) {
        note_count = 0;
        has_unknown_change = has_removed = false;
    }
}

Note* find_note(uint64 lane) {
    Note* const end = notes.data() + note_count;
    Note* note =
        std::find_if(notes.data(), end, [&](const Note& each) { return each.lane == lane; });
    return note != end ? note : nullptr;
}

}  // namespace

void request_memory() {
    Shared::request();
    RegisterXactCallback(at_transaction_event, nullptr);
}

uint64 lane_of(std::string_view queue, Oid owner) {
    return hash_bytes_extended(reinterpret_cast<const unsigned char*>(queue.data()),
                               static_cast<int>(queue.size()), uint64{MyDatabaseId} << 32 | owner);
}

void note_ready(std::string_view queue, Oid owner, int priority, Position job) {
    const uint64 lane = lane_of(queue, owner);
    Note* note = find_note(lane);
    if (note == nullptr &&
        (note_count == static_cast<int>(notes.size()) || queue.size() >= sizeof(Name))) {
        note_unknown_change();
        return;
    }
    if (note == nullptr) {
        note = &notes[note_count++];
        *note = {lane, {}, kAllAtEnd};
        std::copy(queue.begin(), queue.end(), note->queue.begin());
    }
    note->rewind[priority - 1] = std::min(note->rewind[priority - 1], job);
}

void note_removal() { has_removed = true; }

void note_unknown_change() { has_unknown_change = true; }

void forget_all() {
    Shared::with_lock([](Queues& locked) {
        locked.hints.fill({});
        lose_names(locked);
    });
}

// A transaction does not see the jobs that it has taken, and they come back if it rolls back.
Hint read_hint(std::string_view queue, Oid owner) {
    Hint result{kAllAtStart, lane_of(queue, owner), 0};
    if (has_unknown_change || !OidIsValid(owner)) {
        return result;
    }
    const SteadyTime now = pg::steady_now();
    Shared::with_lock([&](Queues& locked) {
        StoredHint& hint = locked.hint_for(result.lane);
        if (hint.lane != result.lane || hint.expires_at <= now) {
            hint = {result.lane, 0, now + kHintLifetime, kAllAtStart, kAllAtEnd};
        }
        result.from = hint.from;
        if (!has_removed) {
            result.turn = hint.turn = ++locked.turns;
            hint.announced = kAllAtEnd;
        }
    });
    if (const Note* own = find_note(result.lane)) {
        result.from = earliest_of(result.from, own->rewind);
    }
    return result;
}

void update_hint(const Hint& read, const Positions& first_jobs) {
    if (read.turn != 0) {
        Shared::with_lock([&](Queues& locked) {
            if (StoredHint& hint = locked.hint_for(read.lane); hint.turn == read.turn) {
                hint.from = earliest_of(first_jobs, hint.announced);
            }
        });
    }
}

bool take_changed(List*& names) {
    static uint64 losses_seen = 0;
    bool is_complete = true;
    Shared::with_lock([&](Queues& locked) {
        is_complete = std::exchange(losses_seen, locked.losses) == locked.losses;
        for (int i = locked.changed_count - 1; i >= 0; i--) {
            if (locked.changed[i].database == MyDatabaseId) {
                names = lappend(names, pstrdup(locked.changed[i].queue.data()));
                locked.changed[i] = locked.changed[--locked.changed_count];
            }
        }
    });
    return is_complete;
}

}  // namespace recur::ipc::queues
