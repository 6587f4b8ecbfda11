#include "ipc/on_commit.h"

#include "ipc/dispatch.h"

namespace recur::ipc::on_commit {
namespace {

enum class Purpose { wake, interrupt, reconnect };

struct Message {
    Message* older;
    Purpose purpose;
    LaneKey lane;
    WakeUp wake_up;
    AttemptKey attempt;
    SubTransactionId sent_in;
};

// Both in TopTransactionContext.
Message* newest = nullptr;
Message* committed = nullptr;

void add(Purpose purpose, const LaneKey& lane, const WakeUp& wake_up, const AttemptKey& attempt) {
    auto* message =
        static_cast<Message*>(MemoryContextAlloc(TopTransactionContext, sizeof(Message)));
    *message = {newest, purpose, lane, wake_up, attempt, GetCurrentSubTransactionId()};
    newest = message;
}

Message* find_wake_up(const LaneKey& lane) {
    Message* message = newest;
    while (message != nullptr && !(message->purpose == Purpose::wake && message->lane == lane)) {
        message = message->older;
    }
    return message;
}

void wake(const LaneKey& lane, const WakeUp& wake_up) {
    if (Message* message = find_wake_up(lane)) {
        message->wake_up.merge(wake_up);
    } else {
        add(Purpose::wake, lane, wake_up, {});
    }
}

void deliver(const Message& message) {
    switch (message.purpose) {
        case Purpose::wake:
            post(message.lane, message.wake_up);
            break;
        case Purpose::interrupt:
            ipc::interrupt_job(message.attempt);
            break;
        case Purpose::reconnect:
            retire_workers(message.lane.database, message.lane.owner);
            report_catalog_change();
            break;
    }
}

void at_transaction_event(XactEvent event, void* /*unused*/) {
    if (event == XACT_EVENT_COMMIT) {
        committed = newest;
    }
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE) {
        newest = nullptr;
    }
}

// Not at the commit event, which comes before the cache invalidations are sent: a job would miss a
// function that was defined in the same transaction.
void at_release(ResourceReleasePhase phase, bool /*is_commit*/, bool /*is_top*/, void* /*unused*/) {
    while (phase == RESOURCE_RELEASE_AFTER_LOCKS && committed != nullptr) {
        deliver(*std::exchange(committed, committed->older));
    }
}

// A wake-up is merged only into an older message, which a rollback of this depth leaves alone.
void at_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId /*parent*/,
                             void* /*unused*/) {
    while (event == SUBXACT_EVENT_ABORT_SUB && newest != nullptr && newest->sent_in >= id) {
        Message* dropped = newest;
        newest = dropped->older;
        pfree(dropped);
    }
}

}  // namespace

void register_callbacks() {
    RegisterXactCallback(at_transaction_event, nullptr);
    RegisterResourceReleaseCallback(at_release, nullptr);
    RegisterSubXactCallback(at_subtransaction_event, nullptr);
}

void wake_scheduler(const WakeUp& wake_up) { wake(scheduler_lane(MyDatabaseId), wake_up); }

void wake_executor(Oid owner, int priority, Position job) {
    wake(executor_lane(MyDatabaseId, owner), rewind_to(job, priority));
}

void interrupt_job(const AttemptKey& attempt) { add(Purpose::interrupt, {}, {}, attempt); }

WakeUp unsent_wake_up(const LaneKey& lane) {
    const Message* message = find_wake_up(lane);
    return message != nullptr ? message->wake_up : WakeUp{};
}

bool will_interrupt_job(int64 job_id) {
    const Message* message = newest;
    while (message != nullptr && message->attempt.job_id != job_id) {
        message = message->older;
    }
    return message != nullptr;
}

void reconnect_workers(Oid database, Oid owner) {
    add(Purpose::reconnect, executor_lane(database, owner), {}, {});
}

}  // namespace recur::ipc::on_commit
