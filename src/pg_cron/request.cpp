#include "pg_cron/request.h"

#include "api/arguments.h"
#include "pg/compat.h"
#include "pg/excerpt.h"
#include "pg/role.h"
#include "table/catalog.h"
#include "timetable/text.h"

namespace recur::pg_cron {
namespace {

// pg_cron's own limit is what fits an index entry.
constexpr size_t kLongestLabel = 2700;

api::Argument as_argument(const char* name, const Text& text) {
    return {name, {text ? pg::text_datum(*text) : 0, !text}};
}

}  // namespace

void check_values(const Request& request) {
    api::checked_text(as_argument("job_name", request.jobname), kLongestLabel);
    api::checked_text(as_argument("nodename", request.nodename), kLongestLabel);
    if (request.command) {
        api::checked_command(as_argument("command", request.command));
    }
    require_this_host(request.nodename);
}

// As libpq reads a host: empty, or a folder or abstract name for a socket. pg_cron gives each new
// job its cron.host.
bool is_this_host(std::string_view nodename) {
    const char* own_name = GetConfigOption("cron.host", true, false);
    return nodename.empty() || nodename.front() == '/' || nodename.front() == '@' ||
           nodename == "127.0.0.1" || nodename == "::1" ||
           timetable::same_word(nodename, "localhost") ||
           (own_name != nullptr && nodename == own_name);
}

void require_this_host(const Text& nodename) {
    if (nodename && !is_this_host(*nodename)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot run a job on host \"%s\"", pg::excerpt(*nodename)),
                errhint("Jobs run on this server. Schedule it on that one."));
    }
}

Oid checked_database(std::string_view name, Oid role) {
    const Oid database = get_database_oid(pg::c_string(name), true);
    if (!OidIsValid(database)) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_DATABASE),
                errmsg("database \"%s\" does not exist", pg::excerpt(name)),
                errhint("Give the job one that does. The name is not folded to lower case."));
    }
    if (pg::compat::check_database(database, role, ACL_CONNECT) != ACLCHECK_OK) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("User %s does not have CONNECT privilege on %s",
                       pg::role_name(pg::role_datum(role)), pg::c_string(name)),
                errhint("A job connects as its owner, so that role needs CONNECT."));
    }
    return database;
}

Oid checked_owner(const Request& request) {
    const Oid owner =
        request.username ? get_role_oid(pg::c_string(*request.username), true) : GetUserId();
    if (owner != GetUserId() && !superuser()) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be superuser to create a job for another role"),
                errhint("Leave out username, or call as that role."));
    }
    if (!OidIsValid(owner)) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("role \"%s\" does not exist", pg::excerpt(request.username.value_or(""))));
    }
    pg::require_login(owner);
    return owner;
}

Oid function_in_recur(const char* name) {
    // An update replaces functions.
    table::catalog::require_own_version();
    const Oid home = get_namespace_oid("recur", false);
    CatCList* namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
    Oid found = InvalidOid;
    int count = 0;
    for (int i = 0; i < namesakes->n_members; i++) {
        const auto* each = reinterpret_cast<Form_pg_proc>(GETSTRUCT(&namesakes->members[i]->tuple));
        if (each->pronamespace == home &&
            OidIsValid(getExtensionOfObject(ProcedureRelationId, each->oid))) {
            found = each->oid;
            count++;
        }
    }
    ReleaseSysCacheList(namesakes);
    if (count != 1) {
        elog(ERROR, "pg_recur has %d functions named \"%s\"", count, name);
    }
    return found;
}

void require_execute(const char* function) {
    if (!DatumGetBool(DirectFunctionCall2(has_function_privilege_id,
                                          ObjectIdGetDatum(function_in_recur(function)),
                                          pg::text_datum("EXECUTE")))) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for function recur.%s", function),
                errhint("The functions of schema cron take EXECUTE on their twins in recur."));
    }
}

}  // namespace recur::pg_cron
