// A logical subscriber is a primary with copies of another database's jobs, which must not run
// twice.
#pragma once

namespace recur::replication {

// Whether a subscription of this database covers recur.schedules or recur.jobs. One that is
// disabled counts, since it may only be stuck. Needs a transaction, and is cheap.
bool is_subscriber();

}  // namespace recur::replication
