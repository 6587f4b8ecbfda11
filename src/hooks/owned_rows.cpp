#include "hooks/owned_rows.h"

#include "engine/engine.h"
#include "pg/role.h"
#include "schedules/change_log.h"
#include "schedules/saving.h"
#include "schedules/turn_gate.h"
#include "upkeep/ownership.h"

namespace recur::hooks {
namespace {

template <typename Action>
void for_each_role(List* role_specs, Action action) {
    engine::with_store_if_installed([&](gates::Store& store) {
        List* roles = roleSpecsToIds(role_specs);
        ListCell* cell = nullptr;
        foreach (cell, roles) {
            action(store, lfirst_oid(cell));
        }
    });
}

void save_move(gates::Store& store, const jobs::Row& before, jobs::Row& schedule) {
    schedules::save_schedule(store, schedule);
    schedules::log_change(store, "alter", before, schedule);
}

}  // namespace

void after_drop_owned(const DropOwnedStmt* statement) {
    for_each_role(statement->roles, [&](gates::Store& store, Oid role) {
        upkeep::drop_owned(store, role, statement->behavior == DROP_CASCADE);
    });
}

void after_reassign_owned(const ReassignOwnedStmt* statement) {
    const Oid heir = get_rolespec_oid(statement->newrole, false);
    for_each_role(statement->roles, [&](gates::Store& store, Oid role) {
        const upkeep::Reassigned moved =
            role != heir ? upkeep::reassign_owned(store, role, heir, {save_move, schedules::kPause})
                         : upkeep::Reassigned{};
        if (moved.schedules > 0 || moved.cancelled_jobs > 0 || moved.retriable_jobs > 0) {
            // PostgreSQL has asked only for the heir's privileges, and a job gets its attributes
            // too.
            pg::require_may_become(heir);
            ereport(
                WARNING,
                errmsg(
                    "pg_recur paused the schedules and cancelled the one-off jobs of role \"%s\"",
                    GetUserNameFromId(role, false)),
                errdetail("Schedules paused: " INT64_FORMAT ". Jobs cancelled: " INT64_FORMAT
                          ". Other jobs that can be retried: " INT64_FORMAT
                          ". They would now run with the rights of role \"%s\".",
                          moved.schedules, moved.cancelled_jobs, moved.retriable_jobs,
                          GetUserNameFromId(heir, false)),
                errhint("Review them, then call recur.resume() and recur.retry()."));
        }
    });
}

}  // namespace recur::hooks
