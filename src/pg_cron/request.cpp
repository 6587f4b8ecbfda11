#include "pg_cron/request.h"

#include "api/arguments.h"
#include "pg/excerpt.h"
#include "pg/role.h"
#include "pg/zone.h"
#include "timetable/text.h"

namespace recur::pg_cron {
namespace {

// pg_cron's own limit is what fits an index entry.
constexpr size_t kLongestLabel = 2700;

api::Argument as_argument(const char* name, const Text& text) {
    return {name, {text ? pg::text_datum(*text) : 0, !text}};
}

// Not by name resolution, which would ask for USAGE on the schema.
Oid function_in_recur(const char* name) {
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

// As libpq reads a host: empty, or a folder or abstract name for a socket.
bool is_this_host(std::string_view host) {
    return host.empty() || host.front() == '/' || host.front() == '@' || host == "127.0.0.1" ||
           host == "::1" || timetable::same_word(host, "localhost");
}

const char* literal(const Text& text) {
    return text ? quote_literal_cstr(pg::c_string(*text)) : "NULL";
}

}  // namespace

void check_values(const Request& request) {
    api::checked_text(as_argument("job_name", request.jobname), kLongestLabel);
    api::checked_text(as_argument("nodename", request.nodename), kLongestLabel);
    if (request.command) {
        api::checked_command(as_argument("command", request.command));
    }
    if (request.nodename && !is_this_host(*request.nodename)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot run a job on host \"%s\"", pg::excerpt(*request.nodename)),
                errhint("Jobs run on this server. Schedule it on that one."));
    }
}

bool is_for_another_database(const Request& request) {
    return request.database &&
           get_database_oid(pg::c_string(*request.database), false) != MyDatabaseId;
}

void refuse_other_database(const Request& job) {
    const char* call =
        job.jobname
            ? psprintf("cron.schedule_in_database(%s, %s, %s, %s, %s, %s)", literal(job.jobname),
                       literal(job.schedule), literal(job.command), literal(job.database),
                       literal(job.username), job.active.value_or(true) ? "true" : "false")
            : psprintf("cron.schedule(%s, %s)", literal(job.schedule), literal(job.command));
    ereport(
        ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
        errmsg("cannot schedule a job for database \"%s\" from here",
               pg::c_string(job.database.value_or(""))),
        errdetail("A job of pg_recur runs in the database that holds it."),
        errhint("Run this there: CREATE EXTENSION IF NOT EXISTS pg_recur_cron CASCADE; SELECT %s;",
                call));
}

Oid checked_owner(const Request& request) {
    const Oid owner =
        request.username ? get_role_oid(pg::c_string(*request.username), false) : GetUserId();
    if (owner != GetUserId() && !superuser()) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be superuser to create a job for another role"),
                errhint("Leave out username, or call as that role."));
    }
    pg::require_login(owner);
    return owner;
}

std::string_view translated(std::string_view schedule) {
    const Datum result =
        OidFunctionCall2Coll(function_in_recur("translate_pg_cron"), C_COLLATION_OID,
                             pg::text_datum(schedule), BoolGetDatum(false));
    bool is_null = false;
    const Datum cron = GetAttributeByName(DatumGetHeapTupleHeader(result), "cron", &is_null);
    if (is_null) {
        elog(ERROR, "recur.translate_pg_cron() gave no text");
    }
    return pg::text_view(cron);
}

std::string_view time_zone() {
    const char* setting = GetConfigOption("cron.timezone", true, false);
    if (setting == nullptr || *setting == '\0' || pg_strcasecmp(setting, "GMT") == 0) {
        return "UTC";
    }
    // To pg_cron, UTC+12 is twelve hours west. As a Windows id it would be twelve hours east.
    if (pg_strncasecmp(setting, "UTC+", 4) == 0 || pg_strncasecmp(setting, "UTC-", 4) == 0 ||
        !pg::find_zone(setting)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("cron.timezone is \"%s\", which is not an IANA zone", pg::excerpt(setting)),
                errhint("Set it to one, such as Europe/Paris."));
    }
    return pg::canonical_zone(setting);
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
