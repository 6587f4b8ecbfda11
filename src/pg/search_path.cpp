#include "pg/search_path.h"

#include "pg/compat.h"

namespace recur::pg::search_path {
namespace {

// The running job's. What it enqueues in turn gets the same schemas, without the owner's default.
char* job_schemas = nullptr;
char* job_path = nullptr;

// recur.try_run() pins the job's role in the way that a SECURITY DEFINER function does.
Oid pinned_user = InvalidOid;

// "client" is a connection option, which is how most drivers set it.
bool is_set_by_session() {
    static const config_generic* setting = compat::setting_named("search_path");
    return setting->source == PGC_S_SESSION || setting->source == PGC_S_CLIENT;
}

}  // namespace

std::optional<std::string_view> of_caller() {
    if ((InLocalUserIdChange() && GetUserId() != pinned_user) || InSecurityRestrictedOperation() ||
        !is_set_by_session()) {
        return std::nullopt;
    }
    if (job_path != nullptr && strcmp(job_path, namespace_search_path) == 0) {
        return job_schemas != nullptr ? std::optional(pstrdup(job_schemas)) : std::nullopt;
    }
    StringInfoData names;
    initStringInfo(&names);
    List* schemas = fetch_search_path(false);
    ListCell* cell = nullptr;
    foreach (cell, schemas) {
        const char* name = get_namespace_name(lfirst_oid(cell));
        if (name != nullptr && !isAnyTempNamespace(lfirst_oid(cell))) {
            appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "", quote_identifier(name));
        }
    }
    // pg_catalog comes first anyway.
    const std::string_view path(names.data, names.len);
    return path.empty() || path == "pg_catalog" ? std::nullopt : std::optional(path);
}

void enter(const char* schemas, const char* fallback) {
    leave();
    pinned_user = InLocalUserIdChange() ? GetUserId() : InvalidOid;
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    job_schemas = schemas != nullptr ? pstrdup(schemas) : nullptr;
    const bool has_fallback = fallback[strspn(fallback, " \t\r\n")] != '\0';
    job_path = psprintf("%s%s%s", schemas != nullptr ? schemas : "",
                        schemas != nullptr && has_fallback ? ", " : "", fallback);
    MemoryContextSwitchTo(caller);
    set_config_option("search_path", job_path, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SET, true, 0,
                      false);
}

void leave() {
    pinned_user = InvalidOid;
    for (char** text : {&job_schemas, &job_path}) {
        if (*text != nullptr) {
            pfree(std::exchange(*text, nullptr));
        }
    }
}

void require_schemas(const char* schemas) {
    List* names = NIL;
    if (!SplitIdentifierString(pstrdup(schemas), ',', &names)) {
        elog(ERROR, "invalid search_path in recur.jobs");
    }
    ListCell* cell = nullptr;
    foreach (cell, names) {
        const char* name = static_cast<char*>(lfirst(cell));
        const Oid schema = get_namespace_oid(name, true);
        if (!OidIsValid(schema) ||
            compat::check_schema(schema, GetUserId(), ACL_USAGE) != ACLCHECK_OK) {
            ereport(ERROR,
                    errcode(OidIsValid(schema) ? ERRCODE_INSUFFICIENT_PRIVILEGE
                                               : ERRCODE_UNDEFINED_SCHEMA),
                    OidIsValid(schema) ? errmsg("permission denied for schema %s", name)
                                       : errmsg("schema \"%s\" does not exist", name),
                    errdetail("The command was given with search_path set to %s.", schemas),
                    errhint("Give the command again, with the search_path that it should have."));
        }
    }
}

}  // namespace recur::pg::search_path
