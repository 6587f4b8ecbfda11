// People load dumps with session_replication_role = replica. That turns off the triggers of the
// views of schema cron, so a write to them would do nothing and report success. PostgreSQL has no
// ENABLE ALWAYS TRIGGER for a view.
#pragma once

namespace recur::pg_cron {

void keep_view_triggers_firing();

}  // namespace recur::pg_cron
