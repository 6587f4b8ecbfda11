#include "companions/backlog.h"

#include "base/pacing.h"
#include "ipc/queues.h"
#include "job/relief.h"
#include "pg/role.h"

namespace recur::companions::backlog {

using claim::Offer;
using gates::Store;
using jobs::Row;
using table::Keys;

namespace {

// The first due job of a queue, for one owner and priority.
struct Head {
    ipc::Position job;
    const char* queue;
};

// Heads, with the oldest on top.
struct Heap {
    List* cells = NIL;

    static Head* head_in(const ListCell& cell) { return static_cast<Head*>(cell.ptr_value); }
    static bool is_later(const ListCell& left, const ListCell& right) {
        return head_in(right)->job < head_in(left)->job;
    }

    [[nodiscard]] WallTime due_at() const {
        return cells != NIL ? head_in(*list_head(cells))->job.at : kNever;
    }
    void push(Head* head) {
        cells = lappend(cells, head);
        std::push_heap(cells->elements, cells->elements + cells->length, is_later);
    }
    Head* pop() {
        std::pop_heap(cells->elements, cells->elements + cells->length, is_later);
        auto* head = static_cast<Head*>(llast(cells));
        cells = list_delete_last(cells);
        return head;
    }
};

// One owner's jobs for a destination.
struct Line {
    Oid owner;
    std::array<Heap, ipc::kPriorityLevels> levels{};
};

struct Destination {
    ipc::queues::Name name;  // first, for dynahash
    List* lines;
    int heads;
    int under_way;
};

MemoryContext memory = nullptr;  // all that a survey has found
HTAB* destinations = nullptr;
int heads = 0;

std::optional<SteadyTime> survey_at = SteadyTime{};
SteadyTime rested_at{};

void survey_within(Duration delay) {
    survey_at = std::min(survey_at.value_or(SteadyTime::max()), pg::steady_now() + delay);
}

Destination* find_destination(std::string_view queue, HASHACTION action) {
    bool found = false;
    auto* destination = static_cast<Destination*>(
        hash_search(destinations, pg::c_string(pg::destination_of(queue)), action, &found));
    if (!found && destination != nullptr) {
        *destination = {destination->name, NIL, 0, 0};
    }
    return destination;
}

Line& line_of(Destination& destination, Oid owner) {
    ListCell* cell = nullptr;
    foreach (cell, destination.lines) {
        if (auto* line = static_cast<Line*>(lfirst(cell)); line->owner == owner) {
            return *line;
        }
    }
    destination.lines = lappend(destination.lines, new (palloc(sizeof(Line))) Line{owner});
    return *static_cast<Line*>(llast(destination.lines));
}

void add_head(Destination& destination, Heap& heap, Head* head) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    heap.push(head);
    MemoryContextSwitchTo(caller);
    destination.heads++;
    heads++;
}

void survey_queue(Store& store, std::string_view queue, Datum owner) {
    const ipc::queues::Hint hint = ipc::queues::read_hint(queue, pg::role_oid(owner));
    claim::Cursor cursor(hint.from);
    claim::ReadyJobs jobs(store, cursor, owner, queue);
    for (int priority = 1; priority <= ipc::kPriorityLevels; priority++) {
        jobs.scan(priority, [&](const Row& job) {
            Destination& destination = *find_destination(queue, HASH_ENTER);
            MemoryContext caller = MemoryContextSwitchTo(memory);
            add_head(destination, line_of(destination, pg::role_oid(owner)).levels[priority - 1],
                     new (palloc(sizeof(Head))) Head{jobs::position_of(job), pg::c_string(queue)});
            MemoryContextSwitchTo(caller);
            return Offer::enough;
        });
    }
    ipc::queues::update_hint(hint, jobs.first_seen());
}

void forget() {
    if (memory == nullptr) {
        memory =
            AllocSetContextCreate(TopMemoryContext, "pg_recur backlog", ALLOCSET_DEFAULT_SIZES);
    }
    MemoryContextReset(memory);
    heads = 0;
    HASHCTL options{};
    options.keysize = sizeof(ipc::queues::Name);
    options.entrysize = sizeof(Destination);
    options.hcxt = memory;
    destinations =
        hash_create("pg_recur destinations", 16, &options, HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
}

void survey(Store& store, const pg::QueuePrefix& prefix) {
    const SteadyTime began_at = pg::steady_now();
    forget();
    const std::string_view start = psprintf("%s:", prefix.data());
    store.for_each_value(job::claimable, {}, job::queue, [&](const Keys& of_queue) {
        const std::string_view queue = *of_queue.find(job::queue);
        if (queue.rfind(start, 0) == 0) {
            store.for_each_value(job::claimable, of_queue, job::owner, [&](const Keys& of_owner) {
                survey_queue(store, queue, *of_owner.find(job::owner));
            });
        }
    });
    const SteadyTime now = pg::steady_now();
    survey_at = std::nullopt;
    rested_at = now + 4 * (now - began_at);
}

struct Choice {
    Line* line = nullptr;
    Heap* heap = nullptr;
};

Choice choose(const Destination& destination) {
    static uint32 choices = 0;
    const bool relieves = ++choices % jobs::kReliefEvery == 0;
    const WallTime overdue = pg::now() - jobs::kLongWait;
    Choice best;
    ListCell* cell = nullptr;
    foreach (cell, destination.lines) {
        auto* line = static_cast<Line*>(lfirst(cell));
        Heap* oldest = std::min_element(
            line->levels.begin(), line->levels.end(),
            [](const Heap& left, const Heap& right) { return left.due_at() < right.due_at(); });
        if (oldest->cells == NIL) {
            continue;
        }
        Heap* next = relieves && oldest->due_at() < overdue
                         ? oldest
                         : std::find_if(line->levels.begin(), line->levels.end(),
                                        [](const Heap& level) { return level.cells != NIL; });
        if (best.heap == nullptr || next->due_at() < best.heap->due_at()) {
            best = {line, next};
        }
    }
    return best;
}

// Returns how many it has taken.
int take_from(Store& store, Destination& destination, int room, Duration default_timeout,
              List*& leases) {
    const auto [line, heap] = choose(destination);
    const int level = static_cast<int>(heap - line->levels.begin());
    const int most = destination.heads == 1 ? room : 1;
    Head* head = heap->pop();
    destination.heads--;
    heads--;

    ipc::Positions from = ipc::kAllAtEnd;
    from[level] = head->job;
    claim::Cursor cursor(from);
    claim::ReadyJobs jobs(store, cursor, pg::role_datum(line->owner),
                          std::string_view(head->queue));
    int taken = 0;
    jobs.scan(level + 1, [&, heap = heap](Row& job) {
        if (taken == most) {
            head->job = jobs::position_of(job);
            add_head(destination, *heap, head);
            return Offer::enough;
        }
        const Offer offer = store.is_being_changed(job)
                                ? Offer::locked
                                : take_lease(store, jobs, job, default_timeout, leases);
        taken += static_cast<int>(offer == Offer::taken);
        return offer;
    });
    // A rollback wakes nobody.
    if (jobs.passed_locked()) {
        survey_within(kBlockedPause);
    }
    return taken;
}

// Those with the fewest deliveries under way first, in case there is no room for all.
List* waiting_destinations(List* leases) {
    List* waiting = NIL;
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, destinations);
    while (auto* destination = static_cast<Destination*>(hash_seq_search(&scan))) {
        destination->under_way = 0;
        waiting = destination->heads > 0 ? lappend(waiting, destination) : waiting;
    }
    for_each_lease(leases, [](const Lease& lease) {
        if (Destination* destination = find_destination(lease.delivery.queue, HASH_FIND)) {
            destination->under_way += static_cast<int>(!lease.is_over);
        }
    });
    list_sort(waiting, [](const ListCell* left, const ListCell* right) {
        return static_cast<Destination*>(lfirst(left))->under_way -
               static_cast<Destination*>(lfirst(right))->under_way;
    });
    return waiting;
}

}  // namespace

void note_change() { survey_within(0s); }

Duration until_survey() {
    return survey_at ? std::max<Duration>(std::max(*survey_at, rested_at) - pg::steady_now(), 0s)
                     : kLongestSleep;
}

bool is_empty() { return heads == 0; }

void take(Store& store, const pg::QueuePrefix& prefix, const pg::QueueService& service, int most,
          List*& leases) {
    if (until_survey() == 0s) {
        survey(store, prefix);
    }
    if (is_empty()) {
        return;
    }
    int left = most;
    for_each_lease(leases, [&](const Lease& lease) { left -= static_cast<int>(!lease.is_over); });
    List* waiting = waiting_destinations(leases);
    for (int i = 0; i < list_length(waiting) && left > 0; i++) {
        auto& destination = *static_cast<Destination*>(list_nth(waiting, i));
        int room =
            std::min(service.capacity(destination.name.data()) - destination.under_way, left);
        while (room > 0 && destination.heads > 0) {
            const int taken = take_from(store, destination, room, service.default_timeout, leases);
            room -= taken;
            left -= taken;
        }
    }
}

}  // namespace recur::companions::backlog
