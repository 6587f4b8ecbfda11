#include "pg_cron/alias.h"

#include "pg_cron/entry.h"
#include "pg_cron/restore.h"
#include "pg_cron/settings.h"

namespace recur::pg_cron {
namespace {

ProcessUtility_hook_type next_utility_hook = nullptr;

// The real pg_cron cannot stand beside pg_recur_cron, since each makes schema cron.
bool has_alias() {
    return OidIsValid(get_extension_oid("pg_cron", true)) &&
           OidIsValid(get_extension_oid("pg_recur_cron", true));
}

bool may_drop_extension(Node* statement) {
    if (!IsA(statement, DropStmt)) {
        return IsA(statement, DropOwnedStmt);
    }
    const ObjectType type = castNode(DropStmt, statement)->removeType;
    return type == OBJECT_EXTENSION || type == OBJECT_SCHEMA;
}

// A dump that has the real pg_cron beside pg_recur creates pg_cron first, and schema recur next. By
// then the alias has brought that in.
PlannedStmt* sparing_own_schema(PlannedStmt* plan) {
    const auto* create = IsA(plan->utilityStmt, CreateSchemaStmt)
                             ? castNode(CreateSchemaStmt, plan->utilityStmt)
                             : nullptr;
    if (create == nullptr || create->schemaname == nullptr ||
        strcmp(create->schemaname, "recur") != 0 || create->schemaElts != NIL ||
        !restore::is_loading_dump() || !has_alias()) {
        return plan;
    }
    auto* copy = static_cast<PlannedStmt*>(copyObjectImpl(plan));
    castNode(CreateSchemaStmt, copy->utilityStmt)->if_not_exists = true;
    return copy;
}

// Not an event trigger, which would be gone if the statement also drops pg_recur_cron.
void process_utility(PlannedStmt* plan, const char* sql, bool read_only_tree,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment* environment, DestReceiver* destination,
                     QueryCompletion* completion) {
    const bool had_alias = may_drop_extension(plan->utilityStmt) && has_alias();
    next_utility_hook(sparing_own_schema(plan), sql, read_only_tree, context, parameters,
                      environment, destination, completion);
    if (!had_alias) {
        return;
    }
    CommandCounterIncrement();
    if (const int64 count = has_alias() ? 0 : remove_all_entries()) {
        ereport(WARNING,
                errmsg_plural("dropping pg_cron removes " INT64_FORMAT " job",
                              "dropping pg_cron removes " INT64_FORMAT " jobs", count, count),
                errhint("Their definitions are in recur.schedule_changes."));
    }
}

// pg_cron's launcher takes any extension of that name for its own, reads the view cron.job as a
// table, and so crashes the server. The alias is not created beside it, but may have been there
// first. The launcher's first transaction is the one in which it connects.
void stop_real_launcher(XactEvent event, void* /*unused*/) {
    static bool has_looked = false;
    if (event != XACT_EVENT_PRE_COMMIT || std::exchange(has_looked, true) ||
        MyBgworkerEntry == nullptr || strcmp(MyBgworkerEntry->bgw_library_name, "pg_cron") != 0 ||
        !OidIsValid(MyDatabaseId) || !has_alias()) {
        return;
    }
    ereport(WARNING,
            errmsg("pg_cron's launcher stops, because extension pg_cron in database \"%s\" is "
                   "pg_recur's alias",
                   get_database_name(MyDatabaseId)),
            errhint("pg_recur runs the jobs. Take pg_cron out of shared_preload_libraries."));
    // With this code it is not started again.
    proc_exit(0);
}

}  // namespace

void watch_alias() {
    next_utility_hook =
        ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = process_utility;
    if (real_pg_cron_is_loaded()) {
        RegisterXactCallback(stop_real_launcher, nullptr);
    }
}

// Does what "requires" and CASCADE would. PostgreSQL refuses a CREATE EXTENSION in a script,
// because it remembers only one extension as being created, so this one is set aside meanwhile.
RECUR_SQL_FUNCTION(recur_cron_bring_in) {
    if (!creating_extension || !superuser()) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("this function can only be called from the script of an extension"));
    }
    if (real_pg_cron_is_loaded()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot create the alias named pg_cron while the real pg_cron is loaded"),
                errhint("Take pg_cron out of shared_preload_libraries, and restart the server."));
    }
    const ObjectAddress alias{ExtensionRelationId, CurrentExtensionObject, 0};
    creating_extension = false;
    SPI_connect();
    SPI_execute("CREATE EXTENSION IF NOT EXISTS pg_recur_cron CASCADE", false, 0);
    SPI_finish();
    // After an error, the script's own clean-up resets these two.
    creating_extension = true;
    CurrentExtensionObject = alias.objectId;

    const ObjectAddress real{ExtensionRelationId, get_extension_oid("pg_recur_cron", false), 0};
    recordDependencyOn(&alias, &real, DEPENDENCY_NORMAL);
    PG_RETURN_VOID();
}

}  // namespace recur::pg_cron
