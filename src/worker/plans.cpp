#include "worker/plans.h"

#include "pg/clock.h"
#include "pg/command.h"
#include "pg/compat.h"

namespace recur::worker::plans {
namespace {

constexpr size_t kLongestCommand = 8192;
constexpr size_t kEntries = 32;

// A statement has one place, by its hash, and takes it from whichever was there.
struct Entry {
    uint32 hash;
    bool is_unfit;
    CachedPlanSource* source;  // null until the statement comes a second time
};

std::array<Entry, kEntries> entries{};
bool catalogs_have_changed = false;
TimestampTz settings_loaded_at = 0;
int64 current_second = 0;

void drop(Entry& entry) {
    if (CachedPlanSource* source = std::exchange(entry, Entry{}).source) {
        DropCachedPlan(source);
    }
}

void drop_all() {
    catalogs_have_changed = false;
    std::for_each(entries.begin(), entries.end(), drop);
}

void watch_catalogs() {
    for (const SysCacheIdentifier cache :
         {RELNAMENSP, ATTNAME, PROCNAMEARGSNSP, TYPENAMENSP, CASTSOURCETARGET, COLLNAMEENCNSP,
          AUTHOID, AUTHMEMROLEMEM, DATABASEOID}) {
        CacheRegisterSyscacheCallback(
            cache, [](Datum, int, uint32) { catalogs_have_changed = true; }, 0);
    }
}

// The planner inlines a function in SQL, literals and all, and it calls an IMMUTABLE one. Many of
// those are not what they claim, which does no harm to a client.
bool may_be_replaced(Oid function, void* /*unused*/) {
    if (function < FirstNormalObjectId) {
        return false;
    }
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(tuple)) {
        return true;
    }
    const auto* form = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
    const bool result =
        form->prolang == SQLlanguageId ||
        (form->provolatile == PROVOLATILE_IMMUTABLE && form->prolang != ClanguageId);
    ReleaseSysCache(tuple);
    return result;
}

// Constants that come from a view or a default have no location, and are the same for a client.
// The plan cache follows a regclass.
bool is_changeable_literal(const Const* constant) {
    if (constant->constisnull || constant->location < 0 || constant->consttype == REGCLASSOID) {
        return false;
    }
    Oid input = InvalidOid;
    Oid unused = InvalidOid;
    getTypeInputInfo(constant->consttype, &input, &unused);
    return func_volatile(input) != PROVOLATILE_IMMUTABLE;
}

bool is_unfit_to_keep(Node* node, void* context) {
    const auto walker = pg::compat::as_walker(is_unfit_to_keep);
    if (node == nullptr) {
        return false;
    }
    if (IsA(node, Const)) {
        return is_changeable_literal(castNode(Const, node));
    }
    if (IsA(node, Query)) {
        return castNode(Query, node)->commandType == CMD_UTILITY ||
               query_tree_walker(castNode(Query, node), walker, context, 0);
    }
    return check_functions_in_node(node, may_be_replaced, context) ||
           expression_tree_walker(node, walker, context);
}

Oid type_of(ParamListInfo parameters) {
    return parameters != nullptr ? parameters->params[0].ptype : InvalidOid;
}

List* analyze(RawStmt* statement, const char* sql, Oid parameter) {
    return pg_analyze_and_rewrite_fixedparams(statement, sql, &parameter,
                                              OidIsValid(parameter) ? 1 : 0, nullptr);
}

Plan plan_once(List* queries, const char* sql, ParamListInfo parameters) {
    return {pg_plan_queries(queries, sql, CURSOR_OPT_PARALLEL_OK, parameters), nullptr};
}

bool is_same(const CachedPlanSource& source, const RawStmt* statement, const char* sql,
             Oid parameter) {
    return source.raw_parse_tree->stmt_location == statement->stmt_location &&
           (source.num_params > 0 ? source.param_types[0] : InvalidOid) == parameter &&
           strcmp(source.query_string, sql) == 0;
}

Plan plan_query(RawStmt* statement, const char* sql, ParamListInfo parameters) {
    Oid parameter = type_of(parameters);
    const size_t length = strnlen(sql, kLongestCommand);
    const uint32 hash =
        hash_bytes(reinterpret_cast<const unsigned char*>(sql), static_cast<int>(length)) +
        murmurhash32(statement->stmt_location);
    if (catalogs_have_changed) {
        drop_all();
    }
    Entry& entry = entries[hash % kEntries];
    if (entry.hash != hash ||
        (entry.source != nullptr && !is_same(*entry.source, statement, sql, parameter))) {
        drop(entry);
        entry = {hash, length == kLongestCommand, nullptr};
        return plan_once(analyze(statement, sql, parameter), sql, parameters);
    }
    if (entry.is_unfit) {
        return plan_once(analyze(statement, sql, parameter), sql, parameters);
    }
    if (entry.source == nullptr) {
        CachedPlanSource* source =
            CreateCachedPlan(statement, sql, CreateCommandTag(statement->stmt));
        List* queries = analyze(statement, sql, parameter);
        if (is_unfit_to_keep(reinterpret_cast<Node*>(queries), nullptr)) {
            entry.is_unfit = true;
            return plan_once(queries, sql, parameters);
        }
        // The parameter is only ever a handler's argument, so its value cannot improve the plan.
        CompleteCachedPlan(source, queries, nullptr, &parameter, OidIsValid(parameter) ? 1 : 0,
                           nullptr, nullptr, CURSOR_OPT_PARALLEL_OK | CURSOR_OPT_GENERIC_PLAN,
                           false);
        SaveCachedPlan(source);
        entry.source = source;
    }
    CachedPlan* kept = GetCachedPlan(entry.source, parameters, nullptr, nullptr);
    return {kept->stmt_list, kept};
}

}  // namespace

void drop_outdated() {
    if (current_second == 0) {
        watch_catalogs();
    }
    const int64 second = pg::now().time_since_epoch() / 1s;
    if (second != current_second || PgReloadTime != settings_loaded_at) {
        current_second = second;
        settings_loaded_at = PgReloadTime;
        drop_all();
        ResetPlanCache();
    }
}

Plan make(RawStmt* statement, const char* sql, ParamListInfo parameters) {
    const bool needs_snapshot = analyze_requires_snapshot(statement);
    if (needs_snapshot) {
        PushActiveSnapshot(GetTransactionSnapshot());
    }
    const Plan plan =
        pg::is_query(statement->stmt)
            ? plan_query(statement, sql, parameters)
            : plan_once(analyze(statement, sql, type_of(parameters)), sql, parameters);
    if (needs_snapshot) {
        PopActiveSnapshot();
    }
    return plan;
}

List* make_once(RawStmt* statement, const char* sql, ParamListInfo parameters) {
    PushActiveSnapshot(GetTransactionSnapshot());
    const Plan plan = plan_once(analyze(statement, sql, type_of(parameters)), sql, parameters);
    PopActiveSnapshot();
    return plan.statements;
}

}  // namespace recur::worker::plans
