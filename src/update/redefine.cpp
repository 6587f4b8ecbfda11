#include "update/redefine.h"

#include "pg/compat.h"
#include "update/trial.h"

namespace recur::update {
namespace {

struct Definition {
    const char* script;
    const RawStmt* statement;
    bool is_view;
    const char* name;
};

// Creates it, or replaces one with the same signature.
void define(const Definition& definition) {
    auto* statement = static_cast<Node*>(copyObjectImpl(definition.statement->stmt));
    if (definition.is_view) {
        castNode(ViewStmt, statement)->replace = true;
    } else {
        castNode(CreateFunctionStmt, statement)->replace = true;
    }
    auto* plan = makeNode(PlannedStmt);
    plan->commandType = CMD_UTILITY;
    plan->utilityStmt = statement;
    plan->stmt_location = definition.statement->stmt_location;
    plan->stmt_len = definition.statement->stmt_len;
    ProcessUtility(plan, definition.script, false, PROCESS_UTILITY_QUERY, nullptr, nullptr,
                   None_Receiver, nullptr);
    CommandCounterIncrement();
}

List* namesakes_of(const Definition& definition) {
    if (definition.is_view) {
        const Oid view = get_relname_relid(definition.name, get_namespace_oid("recur", false));
        return get_rel_relkind(view) == RELKIND_VIEW ? list_make1_oid(view) : NIL;
    }
    List* name = list_make2(makeString(pstrdup("recur")), makeString(pstrdup(definition.name)));
    List* found = NIL;
    for (FuncCandidateList each = pg::compat::functions_named(name); each != nullptr;
         each = each->next) {
        found = lappend_oid(found, each->oid);
    }
    return found;
}

void set_aside(const Definition& definition, Oid old, const char* suffix) {
    SPI_execute(psprintf("ALTER %s %s RENAME TO %s", definition.is_view ? "VIEW" : "ROUTINE",
                         definition.is_view ? quote_qualified_identifier("recur", definition.name)
                                            : format_procedure_qualified(old),
                         quote_identifier(psprintf("%s%s", definition.name, suffix))),
                false, 0);
}

Oid replace_or_set_aside(const Definition& definition, const char* suffix) {
    List* earlier = namesakes_of(definition);
    // Any error that is not about the old one is raised again by the second try.
    const bool is_defined =
        earlier != NIL && try_out(Keep::yes, [&] { define(definition); }) == nullptr;
    if (is_defined && list_length(earlier) == 1 && list_length(namesakes_of(definition)) == 1) {
        return linitial_oid(earlier);
    }
    ListCell* cell = nullptr;
    foreach (cell, earlier) {
        const Oid catalog = definition.is_view ? RelationRelationId : ProcedureRelationId;
        if (getExtensionOfObject(catalog, lfirst_oid(cell)) != CurrentExtensionObject) {
            const ObjectAddress address{catalog, lfirst_oid(cell), 0};
            ereport(
                ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                errmsg("%s has a name that pg_recur needs", getObjectDescription(&address, false)),
                errhint("Rename it, or move it to another schema."));
        }
        set_aside(definition, lfirst_oid(cell), suffix);
    }
    if (!is_defined) {
        define(definition);
    }
    return linitial_oid(namesakes_of(definition));
}

// Null for any other statement.
const char* defined_name(Node* statement) {
    if (IsA(statement, ViewStmt)) {
        return castNode(ViewStmt, statement)->view->relname;
    }
    return IsA(statement, CreateFunctionStmt)
               ? strVal(llast(castNode(CreateFunctionStmt, statement)->funcname))
               : nullptr;
}

}  // namespace

List* redefine(const char* script, const char* suffix) {
    MemoryContext caller = CurrentMemoryContext;
    List* defined = NIL;
    SPI_connect();
    List* statements = pg_parse_query(script);
    ListCell* cell = nullptr;
    foreach (cell, statements) {
        const auto* statement = lfirst_node(RawStmt, cell);
        if (const char* name = defined_name(statement->stmt)) {
            const Oid object = replace_or_set_aside(
                {script, statement, IsA(statement->stmt, ViewStmt), name}, suffix);
            MemoryContext spi = MemoryContextSwitchTo(caller);
            defined = lappend_oid(defined, object);
            MemoryContextSwitchTo(spi);
        } else {
            const char* start = script + statement->stmt_location;
            SPI_execute(statement->stmt_len > 0 ? pnstrdup(start, statement->stmt_len) : start,
                        false, 0);
        }
    }
    SPI_finish();
    return defined;
}

}  // namespace recur::update
