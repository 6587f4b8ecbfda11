#include "job/current.h"

namespace recur::jobs::current {
namespace {

// The wishes of one level of the transaction. Level 0 has those that are committed.
struct Level {
    Level* outer;
    int depth;
    Wishes wishes;
};

int64 running_id = 0;
bool running_batch = false;
bool running_trial = false;
bool repeating = false;
bool steps_are_possible = true;
bool safe_to_repeat = false;
const char* against_snooze = nullptr;
Level* innermost = nullptr;
MemoryContext memory = nullptr;

void discard_innermost() {
    Level* level = std::exchange(innermost, innermost->outer);
    if (level->wishes.output != nullptr) {
        pfree(level->wishes.output);
    }
    pfree(level);
}

void end_level(int depth, bool commits) {
    if (innermost == nullptr || innermost->depth < depth) {
        return;
    }
    Level* outer = innermost->outer;
    if (commits && (outer == nullptr || outer->depth < depth - 1)) {
        innermost->depth--;
        return;
    }
    if (commits && innermost->wishes.snooze) {
        outer->wishes.snooze = innermost->wishes.snooze;
    }
    if (commits && innermost->wishes.output != nullptr) {
        std::swap(outer->wishes.output, innermost->wishes.output);
    }
    discard_innermost();
}

void at_transaction_event(XactEvent event, void* /*unused*/) {
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT) {
        end_level(1, event == XACT_EVENT_COMMIT);
    }
}

void at_subtransaction_event(SubXactEvent event, SubTransactionId /*id*/,
                             SubTransactionId /*parent*/, void* /*unused*/) {
    if (event == SUBXACT_EVENT_COMMIT_SUB || event == SUBXACT_EVENT_ABORT_SUB) {
        end_level(GetCurrentTransactionNestLevel(), event == SUBXACT_EVENT_COMMIT_SUB);
    }
}

Wishes& own_wishes() {
    Assert(running_id != 0 && !running_batch);
    if (memory == nullptr) {
        memory = AllocSetContextCreate(TopMemoryContext, "pg_recur wishes", ALLOCSET_SMALL_SIZES);
        RegisterXactCallback(at_transaction_event, nullptr);
        RegisterSubXactCallback(at_subtransaction_event, nullptr);
    }
    const int depth = GetCurrentTransactionNestLevel();
    if (innermost == nullptr || innermost->depth < depth) {
        auto* level = static_cast<Level*>(MemoryContextAlloc(memory, sizeof(Level)));
        *level = {innermost, depth, {}};
        innermost = level;
    }
    return innermost->wishes;
}

Wishes wishes_from(int depth) {
    Wishes all;
    for (const Level* level = innermost; level != nullptr && level->depth >= depth;
         level = level->outer) {
        all.snooze = all.snooze ? all.snooze : level->wishes.snooze;
        all.output = all.output != nullptr ? all.output : level->wishes.output;
    }
    return all;
}

}  // namespace

void begin(int64 job_id, bool is_batch) {
    Assert(innermost == nullptr);
    running_id = job_id;
    running_batch = is_batch;
}

void end() {
    running_id = 0;
    repeating = false;
    steps_are_possible = true;
    safe_to_repeat = false;
    against_snooze = nullptr;
    while (innermost != nullptr) {
        discard_innermost();
    }
}

int64 job_id() { return running_id; }

bool is_batch() { return running_id != 0 && running_batch; }

bool is_trial() { return running_trial; }

void set_trial(bool is_trial) { running_trial = is_trial; }

bool is_repeating() { return repeating; }

void set_repeating(bool is_repeating) { repeating = is_repeating; }

bool may_have_steps(int64 job_id) { return steps_are_possible || job_id != running_id; }

void set_may_have_steps(bool may_have) { steps_are_possible = may_have; }

void snooze(Duration delay) {
    if (against_snooze != nullptr) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("this job cannot snooze"), errhint("%s", against_snooze));
    }
    own_wishes().snooze = delay;
}

void set_output(const Jsonb* output) {
    Wishes& wishes = own_wishes();
    auto* copy = static_cast<Jsonb*>(MemoryContextAlloc(memory, VARSIZE(output)));
    memcpy(static_cast<void*>(copy), output, VARSIZE(output));
    if (Jsonb* earlier = std::exchange(wishes.output, copy)) {
        pfree(earlier);
    }
}

Wishes wishes() { return wishes_from(0); }

Wishes uncommitted_wishes() { return wishes_from(1); }

void forbid_snooze(const char* why) { against_snooze = why; }

void declare_safe_to_repeat() { safe_to_repeat = true; }

bool is_safe_to_repeat() { return safe_to_repeat; }

}  // namespace recur::jobs::current
