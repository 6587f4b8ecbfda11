#include "jobs/queues.h"

#include "ipc/on_commit.h"
#include "ipc/pool.h"
#include "pg/settings.h"

namespace recur::store {
namespace {

void notify(std::string_view queue) { Async_Notify("recur", pg::c_string(queue)); }

}  // namespace

void announce_queue(std::string_view queue, WallTime run_at) {
    ipc::on_commit::wake_scheduler(ipc::chores_at(run_at));
    const bool has_scheduler = ipc::pool != nullptr && pg::settings.enabled;
    if (!has_scheduler && run_at <= pg::now()) {
        notify(queue);
    }
}

WallTime notify_due_queues(Store& store, WallTime now) {
    WallTime next_at = kNever;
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
