#include "new_rows/reading.h"

#include "job/current.h"
#include "new_rows/source.h"
#include "pg/compat.h"
#include "pg/user_table.h"

namespace recur::new_rows {
namespace {

planner_hook_type next_planner = nullptr;

// Only a superuser can put a function in C there.
bool is_new_rows(Oid function) {
    if (function < FirstNormalObjectId) {
        return false;
    }
    HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(entry)) {
        return false;
    }
    const auto* form = reinterpret_cast<Form_pg_proc>(GETSTRUCT(entry));
    const bool is_ours = form->prolang == ClanguageId &&
                         strcmp(NameStr(form->proname), "new_rows") == 0 &&
                         form->pronamespace == get_namespace_oid("recur", true);
    ReleaseSysCache(entry);
    return is_ours;
}

const FuncExpr* plain_call(const RangeTblEntry* entry) {
    if (entry->rtekind != RTE_FUNCTION || entry->funcordinality ||
        list_length(entry->functions) != 1) {
        return nullptr;
    }
    Node* expression = linitial_node(RangeTblFunction, entry->functions)->funcexpr;
    const FuncExpr* call = IsA(expression, FuncExpr) ? castNode(FuncExpr, expression) : nullptr;
    return call != nullptr && list_length(call->args) == 1 && IsA(linitial(call->args), Const) &&
                   is_new_rows(call->funcid) &&
                   pg::compat::check_function(call->funcid, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK
               ? call
               : nullptr;
}

// As the planner does with a function in SQL. That too leaves `functions` in place, for the type of
// a reference to the whole row.
bool inline_call(RangeTblEntry* entry) {
    const FuncExpr* call = plain_call(entry);
    const char* sql = call != nullptr ? query_for(call->funcresulttype) : nullptr;
    if (sql == nullptr) {
        return false;
    }
    List* queries = pg_analyze_and_rewrite_fixedparams(linitial_node(RawStmt, pg_parse_query(sql)),
                                                       sql, nullptr, 0, nullptr);
    entry->rtekind = RTE_SUBQUERY;
    entry->subquery = linitial_node(Query, queries);
    entry->security_barrier = false;
    return true;
}

bool inline_below(Node* node, void* found) {
    const auto walker = pg::compat::as_walker(inline_below);
    if (node == nullptr) {
        return false;
    }
    if (IsA(node, RangeTblEntry)) {
        *static_cast<bool*>(found) |= inline_call(castNode(RangeTblEntry, node));
        return false;
    }
    return IsA(node, Query)
               ? query_tree_walker(castNode(Query, node), walker, found, QTW_EXAMINE_RTES_AFTER)
               : expression_tree_walker(node, walker, found);
}

// Under any other role the function is called, and takes on the owner's privileges.
PlannedStmt* plan(Query* query, const char* sql, int options, ParamListInfo parameters) {
    bool has_inlined = false;
    if (jobs::current::job_id() != 0 && !jobs::current::is_trial() &&
        GetUserId() == GetSessionUserId()) {
        inline_below(reinterpret_cast<Node*>(query), &has_inlined);
    }
    PlannedStmt* statement = next_planner(query, sql, options, parameters);
    statement->dependsOnRole = statement->dependsOnRole || has_inlined;
    return statement;
}

}  // namespace

// A dropped column keeps its place in the row type, and so gets one in the query.
const char* query_for(Oid row_type) {
    const Oid id = get_typ_typrelid(row_type);
    const char kind = get_rel_relkind(id);
    if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
        pg_class_aclcheck(id, GetUserId(), ACL_SELECT) != ACLCHECK_OK) {
        return nullptr;
    }
    Relation table = table_open(id, AccessShareLock);
    const char* id_column = id_column_of(table);
    StringInfoData sql;
    initStringInfo(&sql);
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++) {
        const auto* column = TupleDescAttr(RelationGetDescr(table), i);
        appendStringInfo(
            &sql, "%s%s", i == 0 ? "SELECT " : ", ",
            column->attisdropped ? "NULL::integer" : quote_identifier(NameStr(column->attname)));
    }
    table_close(table, NoLock);
    if (id_column == nullptr) {
        return nullptr;
    }
    const auto bound = [&](const char* comparison, const char* is_last) {
        return psprintf("%s OPERATOR(pg_catalog.%s) recur.new_rows_bound('%u', %s)",
                        quote_identifier(id_column), comparison, id, is_last);
    };
    appendStringInfo(&sql, " FROM %s WHERE %s AND %s", pg::qualified_table_name(id),
                     bound(">", "false"), bound("<=", "true"));
    return sql.data;
}

void install_planner_hook() {
    next_planner = planner_hook != nullptr ? planner_hook : standard_planner;
    planner_hook = plan;
}

}  // namespace recur::new_rows
