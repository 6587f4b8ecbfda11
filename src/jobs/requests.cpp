#include "jobs/requests.h"

#include "ipc/dispatch.h"
#include "ipc/on_commit.h"
#include "jobs/job.h"
#include "jobs/turns.h"

namespace recur::store {
namespace {

constexpr std::string_view kCancel = "cancel";
constexpr std::string_view kSettle = "settle";
constexpr std::string_view kSettleAll = "settle_all";

void wake_scheduler() { ipc::on_commit::wake_scheduler(ipc::chores_at(kLongAgo)); }

void add_request(Store& store, std::string_view action, std::optional<int64> job_id,
                 std::optional<int64> schedule_id) {
    Row request(Table::requests);
    request.set(requests::id, OidFunctionCall0(F_GEN_RANDOM_UUID));
    request.set(requests::action, action);
    request.set(requests::job_id, job_id);
    request.set(requests::schedule_id, schedule_id);
    store.insert(request);
    wake_scheduler();
}

enum class Progress { done, blocked, standing };

Progress carry_out_cancel(Store& store, int64 job_id) {
    auto job = find_job(store, job_id);
    if (!job || is_finished(*job)) {
        return Progress::done;
    }
    if (is(*job, state::running)) {
        // The executor may have claimed it just before the request became visible.
        ipc::interrupt_job({job_id, job->get(jobs::started_at)});
        return Progress::standing;
    }
    if (store.lock(*job, Wait::no) != Lock::taken || !is(*job, state::pending)) {
        return Progress::blocked;
    }
    end_job(store, *job, state::cancelled);
    return Progress::done;
}

void settle_all(Store& store) {
    store.for_each(schedules::by_id, {}, [&](const Row& schedule) {
        if (schedule.get(schedules::waiting)) {
            pass_turn(store, schedule.get(schedules::id));
        }
        return Next::go_on;
    });
    std::optional<int64> previous;
    store.for_each(jobs::unfinished, {}, [&](const Row& job) {
        if (previous != job.get(jobs::schedule_id)) {
            previous = job.get(jobs::schedule_id);
            pass_turn(store, *previous);
        }
        return Next::go_on;
    });
}

Progress carry_out(Store& store, const Row& request) {
    const std::string_view action = request.get(requests::action);
    if (action == kCancel) {
        return carry_out_cancel(store, request.get(requests::job_id));
    }
    if (action == kSettle) {
        return try_settle(store, request.get(requests::schedule_id)) ? Progress::done
                                                                     : Progress::blocked;
    }
    settle_all(store);
    return Progress::done;
}

}  // namespace

void request_cancel(Store& store, int64 job_id) {
    add_request(store, kCancel, job_id, std::nullopt);
    ipc::on_commit::interrupt_job({job_id, find_job(store, job_id)->get(jobs::started_at)});
}

bool cancel_is_requested(Store& store, int64 job_id) {
    return store.first(requests::by_job, {equal(1, job_id)}).has_value();
}

void withdraw_cancel_requests(Store& store, int64 job_id) {
    store.for_each(requests::by_job, {equal(1, job_id)}, [&](Row& request) {
        if (store.lock(request, Wait::yes) == Lock::taken) {
            store.remove(request);
        }
        return Next::go_on;
    });
}

void request_settle(Store& store, int64 schedule_id) {
    add_request(store, kSettle, std::nullopt, schedule_id);
}

void request_settle_all(Store& store) {
    add_request(store, kSettleAll, std::nullopt, std::nullopt);
}

bool carry_out_requests(Store& store) {
    bool complete = true;
    store.for_each(requests::by_id, {}, [&](Row& request) {
        const Lock lock = store.lock(request, Wait::no);
        const Progress progress =
            lock == Lock::taken ? carry_out(store, request) : Progress::standing;
        if (progress == Progress::done) {
            store.remove(request);
        }
        complete = complete && lock != Lock::busy && progress != Progress::blocked;
        return Next::go_on;
    });
    return complete;
}

}  // namespace recur::store
