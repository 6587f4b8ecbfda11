#include "claim/wake_ups.h"

#include "claim/queue_watch.h"
#include "ipc/on_commit.h"
#include "ipc/queues.h"
#include "pg/role.h"

namespace recur::claim {
namespace {

class WakeUps : public Watcher {
public:
    constexpr WakeUps() : Watcher("", Subject::nothing) {}

    void on_change(Store& /*store*/, const Change& change) const override {
        const Row& job = change.job;
        const bool was_stored = change.kind != Change::inserted && change.kind != Change::touched;
        if (was_stored && change.before.has(job::queue) && is_ready(change.before)) {
            ipc::queues::note_removal();
        }
        if (change.kind == Change::erased) {
            return;
        }
        if (is_ready(job) && job.has(job::queue)) {
            announce_queue_job(job);
        } else if (is_ready(job)) {
            ipc::on_commit::wake_executor(pg::role_oid(job.get(job::owner)), job.get(job::priority),
                                          position_of(job));
        }
        if (const auto deadline =
                job.find(is_pending(job) ? job::expires_at : job::lease_expires_at)) {
            ipc::on_commit::wake_scheduler(ipc::chores_at(*deadline));
        }
    }
};

constexpr WakeUps kInstance;

}  // namespace

const Watcher& kWakeUps = kInstance;

}  // namespace recur::claim
