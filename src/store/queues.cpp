#include "store/queues.h"

#include "pg/settings.h"
#include "shared/on_commit.h"
#include "shared/pool.h"

namespace recur::store {
namespace {

void notify(std::string_view queue) { Async_Notify("recur", pg::c_string(queue)); }

}  // namespace

void announce_queue(std::string_view queue, TimestampTz run_at) {
    shared::on_commit::wake_scheduler({shared::kEnd, run_at});
    const bool has_scheduler = shared::pool != nullptr && pg::settings.enabled;
    if (!has_scheduler && run_at <= GetCurrentTimestamp()) {
        notify(queue);
    }
}

TimestampTz notify_due_queues(Store& store, TimestampTz now) {
    TimestampTz next_at = pg::kNever;
    for (auto job = store.first(jobs::queued, {}); job;) {
        const std::string_view queue = job->get(jobs::queue);
        if (job->get(jobs::run_at) <= now) {
            notify(queue);
            job = store.first(jobs::queued, {equal(1, queue), above(2, now)});
        }
        if (job) {
            next_at = std::min(next_at, job->get(jobs::run_at));
        }
        job = store.first(jobs::queued, {above(1, queue)});
    }
    return next_at;
}

}  // namespace recur::store
