#include "pg_cron/errand_slots.h"

#include "pg/worker_slots.h"

namespace recur::pg_cron {
namespace {

int count_workers_of_type(const char* wanted) {
    return pg::count_background_workers([&](pid_t pid) {
        const char* type = GetBackgroundWorkerTypeByPid(pid);
        return type != nullptr && strcmp(type, wanted) == 0;
    });
}

}  // namespace

bool spares_scheduler(int more) {
    const int taken = pg::count_background_workers([](pid_t /*pid*/) { return true; }) -
                      count_workers_of_type("pg_recur scheduler");
    return taken + more < max_worker_processes ||
           count_workers_of_type(kErrandWorkerType) + more <= 1;
}

}  // namespace recur::pg_cron
