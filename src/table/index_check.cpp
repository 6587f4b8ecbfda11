// Comparing an index with the definition that the code relies on. A scan passes it values of the
// types it expects, so another index under the same name could crash the server.
//
// pg_get_indexdef() will not do, because its text depends on search_path and other settings.
#include "table/binding.h"

namespace recur::table {
namespace {

constexpr const char* kUnknown = "?";

const char* describe_column(Relation heap, int number) {
    return number > 0 ? NameStr(TupleDescAttr(RelationGetDescr(heap), number - 1)->attname)
                      : kUnknown;
}

const char* describe(Relation heap, const void* node) {
    switch (nodeTag(node)) {
        case T_Var:
            return describe_column(heap, static_cast<const Var*>(node)->varattno);
        case T_Const: {
            const auto* value = static_cast<const Const*>(node);
            return value->consttype == TEXTOID && !value->constisnull
                       ? psprintf("'%s'", TextDatumGetCString(value->constvalue))
                       : kUnknown;
        }
        case T_NullTest: {
            const auto* test = static_cast<const NullTest*>(node);
            return psprintf("%s IS %sNULL", describe(heap, test->arg),
                            test->nulltesttype == IS_NULL ? "" : "NOT ");
        }
        case T_BoolExpr:
            return is_notclause(node) ? psprintf("NOT %s", describe(heap, get_notclausearg(node)))
                                      : kUnknown;
        case T_OpExpr:
        case T_DistinctExpr:
            return static_cast<const OpExpr*>(node)->opno == TextEqualOperator
                       ? psprintf("%s %s %s", describe(heap, get_leftop(node)),
                                  IsA(node, OpExpr) ? "=" : "IS DISTINCT FROM",
                                  describe(heap, get_rightop(node)))
                       : kUnknown;
        case T_FuncExpr: {
            const auto* call = static_cast<const FuncExpr*>(node);
            return list_length(call->args) == 1 &&
                           get_func_namespace(call->funcid) == RelationGetNamespace(heap)
                       ? psprintf("%s(%s)", get_func_name(call->funcid),
                                  describe(heap, linitial(call->args)))
                       : kUnknown;
        }
        default:
            return kUnknown;
    }
}

// Asking the type cache would cost each new executor a third of a millisecond.
Oid default_family(Oid type) {
    constexpr Oid kDateTimeFamily = 434;  // fixed in pg_opfamily.dat, which gives it no name
    switch (type) {
        case BOOLOID:
            return BOOL_BTREE_FAM_OID;
        case INT4OID:
        case INT8OID:
            return INTEGER_BTREE_FAM_OID;
        case OIDOID:
            return OID_BTREE_FAM_OID;
        case TEXTOID:
            return TEXT_BTREE_FAM_OID;
        case TIMESTAMPTZOID:
            return kDateTimeFamily;
        default:
            return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    }
}

// Scans count on ascending order, with NULL last, and on text that is compared byte by byte.
bool has_plain_order(Relation index, int column) {
    const Oid collation = index->rd_indcollation[column];
    const Oid type = index->rd_opcintype[column];
    return index->rd_indoption[column] == 0 &&
           (!OidIsValid(collation) || collation == C_COLLATION_OID) &&
           index->rd_opfamily[column] == default_family(type);
}

// The column of the table that a key column is, or is the role_oid() of.
int attribute_of(Relation index, int column) {
    const int number = index->rd_index->indkey.values[column];
    if (number != 0) {
        return number;
    }
    const auto* call = linitial_node(FuncExpr, RelationGetIndexExpressions(index));
    return linitial_node(Var, call->args)->varattno;
}

}  // namespace

const char* describe_index(Relation heap, Relation index) {
    if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid) {
        return kUnknown;
    }
    StringInfoData text;
    initStringInfo(&text);
    appendStringInfoString(&text, index->rd_index->indisunique ? "UNIQUE (" : "(");
    List* expressions = RelationGetIndexExpressions(index);
    for (int i = 0, used = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++) {
        const int number = index->rd_index->indkey.values[i];
        appendStringInfo(&text, "%s%s%s", i > 0 ? ", " : "",
                         number != 0 ? describe_column(heap, number)
                                     : describe(heap, list_nth(expressions, used++)),
                         has_plain_order(index, i) ? "" : kUnknown);
    }
    appendStringInfoChar(&text, ')');
    ListCell* cell = nullptr;
    foreach (cell, RelationGetIndexPredicate(index)) {
        appendStringInfo(&text, " %s %s", foreach_current_index(cell) == 0 ? "WHERE" : "AND",
                         describe(heap, lfirst(cell)));
    }
    return text.data;
}

void check_index(const Binding& binding, BoundIndex& bound, Relation heap, Relation index,
                 const Index& wanted) {
    if (strcmp(describe_index(heap, index), wanted.definition) != 0) {
        refuse_layout(wanted.name);
    }
    bound.slots.fill(-1);
    for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++) {
        const auto* attribute =
            std::find(binding.attributes.begin(), binding.attributes.end(), attribute_of(index, i));
        bound.slots[i] = static_cast<int8>(attribute - binding.attributes.begin());
    }
    bound.is_checked = true;
}

}  // namespace recur::table
