#include "worker/job_log.h"

namespace recur::worker::job_log {

void start(int64 /*job_id*/, int32 /*attempt*/) {}
void stop() {}
void save(store::Store& /*store*/) {}

}  // namespace recur::worker::job_log
