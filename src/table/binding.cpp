#include "table/binding.h"

#include "pg/compat.h"
#include "pg/role.h"
#include "update/versions.h"

namespace recur::table {
namespace {

struct Cached {
    bool is_valid;
    Oid relation;
    MemoryContext memory;
    Binding* binding;  // null while it is being made
};

std::array<Cached, kTableCount> cache{};

// Renaming an index does not invalidate its table.
bool concerns(const Cached& cached, Oid relation) {
    const Binding* binding = cached.binding;
    return !OidIsValid(relation) || relation == cached.relation || binding == nullptr ||
           std::any_of(binding->indexes, binding->indexes + binding->index_count,
                       [&](const BoundIndex& index) { return index.oid == relation; });
}

void forget(Datum /*unused*/, Oid relation) {
    for (Cached& cached : cache) {
        cached.is_valid = cached.is_valid && !concerns(cached, relation);
    }
}

void bind_columns(Binding& binding, const Layout& layout, Relation relation) {
    TupleDesc attributes = RelationGetDescr(relation);
    const Oid role_type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("role"),
                                          ObjectIdGetDatum(RelationGetNamespace(relation)));
    binding.is_identical = attributes->natts == layout.columns.size;
    for (const AnyColumn& column : layout.columns) {
        const int number = attnameAttNum(relation, column.name, false);
        if (number == InvalidAttrNumber ||
            TupleDescAttr(attributes, number - 1)->atttypid !=
                (column.type == kRoleType ? role_type : column.type)) {
            refuse_layout(layout.name);
        }
        binding.attributes[column.slot] = static_cast<AttrNumber>(number);
        binding.is_identical = binding.is_identical && number == column.slot + 1;
    }
}

bool is_our_function(Oid function) {
    return get_func_namespace(function) == get_namespace_oid("recur", false) &&
           strcmp(get_func_name(function), "role_oid") == 0;
}

// Our own expressions are made of these nodes alone, and keep nothing from one evaluation to the
// next. Others may: a whole-row reference points into the EState that first evaluated it.
bool is_foreign(Node* node, void* /*unused*/) {
    if (node == nullptr) {
        return false;
    }
    switch (nodeTag(node)) {
        case T_Var:
            return castNode(Var, node)->varattno <= 0 || castNode(Var, node)->vartype == JSONBOID;
        case T_FuncExpr:
            if (const Oid function = castNode(FuncExpr, node)->funcid;
                function != F_NUM_NONNULLS && !is_our_function(function)) {
                return true;
            }
            break;
        case T_OpExpr:
        case T_DistinctExpr:
            if (const auto* operation = reinterpret_cast<OpExpr*>(node);
                operation->opresulttype != BOOLOID || operation->opno >= FirstGenbkiObjectId) {
                return true;
            }
            break;
        case T_BoolExpr:
        case T_Const:
        case T_List:
        case T_NullTest:
        case T_ScalarArrayOpExpr:
            break;
        default:
            return true;
    }
    return expression_tree_walker(node, pg::compat::as_walker(is_foreign), nullptr);
}

bool is_foreign(void* expression) { return is_foreign(static_cast<Node*>(expression), nullptr); }

bool is_users_function(Oid function, void* /*unused*/) { return function >= FirstNormalObjectId; }

bool may_change_its_mind(Node* node, void* /*unused*/) {
    return node != nullptr &&
           (IsA(node, CoerceToDomain) || (IsA(node, Var) && castNode(Var, node)->varattno <= 0) ||
            check_functions_in_node(node, is_users_function, nullptr) ||
            expression_tree_walker(node, pg::compat::as_walker(may_change_its_mind), nullptr));
}

void note_foreign_code(Binding& binding, void* expression, bool is_validated) {
    auto* node = static_cast<Node*>(expression);
    binding.runs_foreign_code = true;
    pull_varattnos(node, 1, &binding.foreign_inputs);
    binding.may_refuse_any_update = binding.may_refuse_any_update || !is_validated ||
                                    contain_mutable_functions(node) ||
                                    may_change_its_mind(node, nullptr);
}

const Index* our_index(const Layout& layout, const char* name) {
    const auto* found =
        std::find_if(layout.indexes.begin(), layout.indexes.end(),
                     [&](const Index* each) { return strcmp(each->name, name) == 0; });
    return found != layout.indexes.end() ? *found : nullptr;
}

void bind_indexes(Binding& binding, const Layout& layout, Relation relation) {
    List* oids = RelationGetIndexList(relation);
    binding.indexes = static_cast<BoundIndex*>(palloc(sizeof(BoundIndex) * list_length(oids)));
    ListCell* cell = nullptr;
    foreach (cell, oids) {
        Relation index = index_open(lfirst_oid(cell), AccessShareLock);
        IndexInfo* info = BuildIndexInfo(index);
        const bool is_plain = !is_foreign(info->ii_Predicate) && !is_foreign(info->ii_Expressions);
        if (is_plain) {
            info->ii_PredicateState = ExecInitQual(info->ii_Predicate, nullptr);
            info->ii_ExpressionsState = ExecInitExprList(info->ii_Expressions, nullptr);
        } else {
            note_foreign_code(binding, list_concat_copy(info->ii_Predicate, info->ii_Expressions),
                              index->rd_index->indisvalid);
            for (int i = 0; i < info->ii_NumIndexAttrs; i++) {
                binding.foreign_inputs =
                    bms_add_member(binding.foreign_inputs, info->ii_IndexAttrNumbers[i] -
                                                               FirstLowInvalidHeapAttributeNumber);
            }
        }

        binding.indexes[binding.index_count++] = {lfirst_oid(cell),
                                                  info,
                                                  is_plain,
                                                  our_index(layout, RelationGetRelationName(index)),
                                                  false,
                                                  {}};
        index_close(index, AccessShareLock);
    }
}

void bind_checks(Binding& binding, Relation relation) {
    const TupleConstr* constraints = RelationGetDescr(relation)->constr;
    binding.check_count = constraints != nullptr ? constraints->num_check : 0;
    binding.checks = static_cast<BoundCheck*>(palloc(sizeof(BoundCheck) * binding.check_count));
    for (int i = 0; i < binding.check_count; i++) {
        const ConstrCheck& check = constraints->check[i];
        Expr* condition = expression_planner(static_cast<Expr*>(stringToNode(check.ccbin)));
        const bool is_plain = !is_foreign(condition);
        if (!is_plain) {
            note_foreign_code(binding, condition, check.ccvalid);
        }
        binding.checks[i] = {pstrdup(check.ccname), condition,
                             is_plain ? ExecInitExpr(condition, nullptr) : nullptr};
    }
}

Binding* bind(Table table, Relation relation) {
    auto* binding = static_cast<Binding*>(palloc0(sizeof(Binding)));
    bind_columns(*binding, layout_of(table), relation);
    // Compiling an expression checks EXECUTE on its functions, which a DBA may have revoked.
    pg::as_role(relation->rd_rel->relowner, [&] {
        bind_indexes(*binding, layout_of(table), relation);
        bind_checks(*binding, relation);
    });
    return binding;
}

}  // namespace

Binding& binding_of(Table table, Relation relation) {
    static bool listening = false;
    if (!listening) {
        CacheRegisterRelcacheCallback(forget, 0);
        listening = true;
    }
    Cached& cached = cache[static_cast<int>(table)];
    // REINDEX CONCURRENTLY may swap two names while they are being read, and then it starts again.
    while (!cached.is_valid || cached.binding == nullptr ||
           cached.relation != RelationGetRelid(relation)) {
        if (cached.memory != nullptr) {
            // A Store further up the stack may still be using it.
            MemoryContextSetParent(std::exchange(cached.memory, nullptr), TopTransactionContext);
        }
        cached = {true, RelationGetRelid(relation),
                  AllocSetContextCreate(CacheMemoryContext, "pg_recur table", ALLOCSET_SMALL_SIZES),
                  nullptr};
        MemoryContext caller = MemoryContextSwitchTo(cached.memory);
        cached.binding = bind(table, relation);
        MemoryContextSwitchTo(caller);
    }
    return *cached.binding;
}

void refuse_layout(const char* relation) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("\"recur.%s\" is not as pg_recur %s defines it", relation, update::kVersion),
            errhint("Undo the change. The extension's install script has the definition."));
}

}  // namespace recur::table
