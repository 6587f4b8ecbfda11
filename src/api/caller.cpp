#include "api/caller.h"

#include "ipc/pool.h"
#include "job/current.h"
#include "job/job.h"
#include "pg/compat.h"
#include "pg/role.h"

namespace recur::api {

using table::Row;
using table::Table;

namespace {

struct Named {
    Table table;
    const char* noun;
    const table::Text& name;
    const table::Opaque& owner;
};

constexpr std::array<Named, 3> kNamed{
    {{Table::schedules, "schedule", schedule::name, schedule::owner},
     {Table::limits, "limit", limit::name, limit::owner},
     {Table::calendars, "calendar", calendar::name, calendar::owner}}};

const Named& kind_of(const Row& row) {
    const auto* kind = std::find_if(kNamed.begin(), kNamed.end(),
                                    [&](const Named& each) { return each.table == row.table; });
    Assert(kind != kNamed.end());
    return *kind;
}

}  // namespace

const char* describe_owner(Datum owner, Table table) {
    const bool may_know = table == Table::calendars ||
                          has_privs_of_role(GetUserId(), ROLE_PG_MONITOR) ||
                          has_bypassrls_privilege(GetUserId());
    return may_know ? psprintf("role \"%s\"", pg::role_name(owner)) : "another role";
}

void require_writable(const char* function) {
    PreventCommandIfReadOnly(function);
    PreventCommandIfParallelMode(function);
}

void require_execute_on(const char* function) {
    List* name = lappend(lappend(NIL, makeString(pstrdup("recur"))), makeString(pstrdup(function)));
    for (FuncCandidateList each = pg::compat::functions_named(name); each != nullptr;
         each = each->next) {
        if (const AclResult result =
                pg::compat::check_function(each->oid, GetUserId(), ACL_EXECUTE);
            result != ACLCHECK_OK) {
            aclcheck_error(result, OBJECT_FUNCTION, function);
        }
    }
}

bool caller_acts_for(Datum owner) { return has_privs_of_role(GetUserId(), pg::role_oid(owner)); }

void require_owner(const Row& row) {
    if (row.table == Table::jobs) {
        if (!caller_acts_for(row.get(job::owner))) {
            ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                    errmsg("job " INT64_FORMAT " belongs to %s", row.get(job::id),
                           describe_owner(row.get(job::owner), row.table)),
                    errhint("Call as a role that has its owner's privileges."));
        }
        return;
    }
    const Named* kind = &kind_of(row);
    if (!caller_acts_for(row.get(kind->owner))) {
        ereport(
            ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("%s \"%s\" belongs to %s", kind->noun, pg::c_string(row.get(kind->name)),
                   describe_owner(row.get(kind->owner), row.table)),
            errhint("Names are unique in the database. Choose another, or call as a role that has "
                    "the owner's privileges."));
    }
}

void require_own_name(const Row& row) {
    require_owner(row);
    const Named& kind = kind_of(row);
    const Oid owner = pg::role_oid(row.get(kind.owner));
    if (SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(owner)) &&
        !is_member_of_role_nosuper(GetUserId(), owner)) {
        const char* name = pg::role_name(row.get(kind.owner));
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("%s \"%s\" belongs to role \"%s\"", kind.noun,
                       pg::c_string(row.get(kind.name)), name),
                errhint("Choose another name. To change that role's %s, %srun SET ROLE %s first.",
                        kind.noun,
                        row.table == Table::schedules ? "use recur.alter_schedule(), or " : "",
                        quote_identifier(name)));
    }
}

bool lock_as_owner(gates::Store& store, Row& row) {
    require_owner(row);
    if (store.lock(row, table::Wait::yes) != table::Lock::taken) {
        return false;
    }
    require_owner(row);
    return true;
}

void refuse_unknown_schedule(std::string_view name) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            errmsg("schedule \"%s\" does not exist", pg::c_string(name)),
            errhint("Names match exactly, letter case and spaces included. See recur.schedules."));
}

void refuse_in_batch(const char* function) {
    if (jobs::current::is_batch()) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("%s cannot be called in a batch", function),
            errhint(
                "Put what the handler must know in the payloads, or have it take one payload."));
    }
}

Row require_current_job(gates::Store& store, const char* function) {
    refuse_in_batch(function);
    const int64 id = jobs::current::job_id();
    const auto job = id != 0 ? jobs::find_job(store, id) : std::nullopt;
    if (!job) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("%s can only be called inside a job", function),
            errhint("Call it from the command or handler of recur.schedule() or recur.enqueue()."));
    }
    if (!caller_acts_for(job->get(job::owner)) ||
        !pg::may_become(GetUserId(), pg::role_oid(job->get(job::owner)))) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("%s needs the privileges of the job's owner", function),
                errhint("Call it from the job's own code, and not from a function that runs as "
                        "another role."));
    }
    return *job;
}

void warn_if_not_preloaded() {
    if (ipc::pool == nullptr) {
        ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("pg_recur is not preloaded, so nothing will run"),
                errhint("Add pg_recur to shared_preload_libraries and restart the server."));
    }
}

}  // namespace recur::api
