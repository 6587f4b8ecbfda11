#include "table/catalog.h"

#include "pg/role.h"

namespace recur::store::catalog {
namespace {

constexpr const char* kExtension = "pg_recur";
constexpr const char* kSchema = "recur";

struct CachedTable {
    Oid oid;
    bool planned;
    MemoryContext memory;
    TablePlan plan;
};

bool located = false;
Oid extension = InvalidOid;
std::array<CachedTable, kTableCount> tables{};

void forget(Datum /*unused*/, Oid relation) {
    for (CachedTable& table : tables) {
        if (!OidIsValid(relation) || relation == table.oid) {
            table.planned = false;
            located = false;
        }
    }
}

Oid relation_named(const char* name) {
    const Oid oid = get_relname_relid(name, get_namespace_oid(kSchema, false));
    if (!OidIsValid(oid)) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation \"%s.%s\" does not exist", kSchema, name));
    }
    return oid;
}

[[noreturn]] void refuse_layout(const char* table) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("table \"%s.%s\" is not as pg_recur defines it", kSchema, table),
            errhint("Undo the change to the table, or run ALTER EXTENSION pg_recur UPDATE."));
}

void locate_tables() {
    for (int i = 0; i < kTableCount; i++) {
        const Oid oid = relation_named(kLayouts[i].name);
        if (getExtensionOfObject(RelationRelationId, oid) != extension) {
            refuse_layout(kLayouts[i].name);
        }
        tables[i].planned = tables[i].planned && tables[i].oid == oid;
        tables[i].oid = oid;
    }
}

char type_letter(Oid type, Oid schema) {
    switch (type) {
        case BOOLOID:
            return 'b';
        case INT4OID:
            return 'i';
        case INT8OID:
            return 'L';
        case INTERVALOID:
            return 'v';
        case JSONBOID:
            return 'j';
        case TEXTOID:
            return 't';
        case TIMESTAMPTZOID:
            return 'z';
        case UUIDOID:
            return 'u';
        default:
            const Oid role_type = GetSysCacheOid2(
                TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("role"), ObjectIdGetDatum(schema));
            return type == role_type ? 'r' : '?';
    }
}

// Columns are read by position, so a wrong type there would crash the server.
void verify_layout(const TableLayout& layout, Relation relation) {
    TupleDesc columns = RelationGetDescr(relation);
    const int expected = static_cast<int>(layout.column_types.size());
    if (columns->natts < expected || columns->natts > kMostColumns) {
        refuse_layout(layout.name);
    }
    for (int i = 0; i < expected; i++) {
        if (type_letter(TupleDescAttr(columns, i)->atttypid, RelationGetNamespace(relation)) !=
            layout.column_types[i]) {
            refuse_layout(layout.name);
        }
    }
}

void plan_indexes(TablePlan& plan, Relation relation) {
    List* oids = RelationGetIndexList(relation);
    plan.indexes = static_cast<IndexPlan*>(palloc(sizeof(IndexPlan) * list_length(oids)));
    ListCell* cell = nullptr;
    foreach (cell, oids) {
        Relation index = index_open(lfirst_oid(cell), AccessShareLock);
        IndexInfo* info = BuildIndexInfo(index);
        info->ii_PredicateState = ExecInitQual(info->ii_Predicate, nullptr);
        info->ii_ExpressionsState = ExecInitExprList(info->ii_Expressions, nullptr);
        plan.indexes[plan.index_count++] = {RelationGetRelid(index),
                                            pstrdup(RelationGetRelationName(index)), info};
        index_close(index, AccessShareLock);
    }
}

void plan_checks(TablePlan& plan, Relation relation) {
    const TupleConstr* constraints = RelationGetDescr(relation)->constr;
    plan.check_count = constraints != nullptr ? constraints->num_check : 0;
    plan.checks = static_cast<CheckPlan*>(palloc(sizeof(CheckPlan) * plan.check_count));
    for (int i = 0; i < plan.check_count; i++) {
        const ConstrCheck& check = constraints->check[i];
        Expr* condition = expression_planner(static_cast<Expr*>(stringToNode(check.ccbin)));
        plan.checks[i] = {pstrdup(check.ccname), ExecInitExpr(condition, nullptr)};
    }
}

}  // namespace

// DROP EXTENSION takes this lock before any table's, so it cannot deadlock with a worker.
bool lock_extension() {
    static bool listening = false;
    if (!listening) {
        CacheRegisterRelcacheCallback(forget, 0);
        listening = true;
    }
    for (;;) {
        const Oid candidate = located ? extension : get_extension_oid(kExtension, true);
        if (!OidIsValid(candidate)) {
            return false;
        }
        LockDatabaseObject(ExtensionRelationId, candidate, 0, AccessShareLock);
        if (located) {
            return true;
        }
        if (get_extension_oid(kExtension, true) == candidate) {
            extension = candidate;
            locate_tables();
            located = true;
            return true;
        }
    }
}

std::array<Oid, kTableCount> table_oids_if_installed() {
    std::array<Oid, kTableCount> oids{};
    const Oid schema = get_namespace_oid(kSchema, true);
    if (OidIsValid(schema) && OidIsValid(get_extension_oid(kExtension, true))) {
        std::transform(
            kLayouts.begin(), kLayouts.end(), oids.begin(),
            [&](const TableLayout& table) { return get_relname_relid(table.name, schema); });
    }
    return oids;
}

Oid table_oid(Table table) { return tables[static_cast<int>(table)].oid; }

Oid sequence_oid(const char* name) { return relation_named(name); }

const TablePlan& plan_for(Table table, Relation relation) {
    CachedTable& cached = tables[static_cast<int>(table)];
    if (cached.planned && cached.plan.indexes != nullptr) {
        return cached.plan;
    }
    // Set first, so that an invalidation that arrives meanwhile is not lost.
    cached.planned = true;
    cached.plan = {};
    verify_layout(kLayouts[static_cast<int>(table)], relation);
    if (cached.memory == nullptr) {
        cached.memory =
            AllocSetContextCreate(CacheMemoryContext, "pg_recur table", ALLOCSET_SMALL_SIZES);
    }
    MemoryContextReset(cached.memory);
    MemoryContext caller = MemoryContextSwitchTo(cached.memory);
    TablePlan plan{};
    // Compiling an expression checks EXECUTE on its functions, which a DBA may have revoked.
    pg::as_role(relation->rd_rel->relowner, [&] {
        plan_indexes(plan, relation);
        plan_checks(plan, relation);
    });
    MemoryContextSwitchTo(caller);
    cached.plan = plan;
    return cached.plan;
}

}  // namespace recur::store::catalog
