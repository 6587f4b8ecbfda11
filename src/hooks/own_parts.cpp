#include "hooks/own_parts.h"

#include "table/binding.h"
#include "table/catalog.h"

namespace recur::hooks {
using table::Layout;

bool is_own_relation(Oid relation) {
    const Oid schema = get_namespace_oid("recur", true);
    if (!OidIsValid(schema) || get_rel_namespace(relation) != schema) {
        return false;
    }
    const Oid extension = getExtensionOfObject(RelationRelationId, relation);
    return OidIsValid(extension) && extension == get_extension_oid("pg_recur", true);
}

const Layout* own_table(Oid relation) {
    const char* name = is_own_relation(relation) ? get_rel_name(relation) : nullptr;
    for (const Layout& layout : table::kLayouts) {
        if (name != nullptr && strcmp(layout.name, name) == 0) {
            return &layout;
        }
    }
    return nullptr;
}

bool is_own_column(const Layout& layout, const char* name) {
    return std::any_of(layout.columns.begin(), layout.columns.end(),
                       [&](const auto& column) { return strcmp(column.name, name) == 0; });
}

const table::Index* own_index_named(const Layout& layout, const char* name) {
    for (const table::Index* index : layout.indexes) {
        if (strcmp(index->name, name) == 0) {
            return index;
        }
    }
    return nullptr;
}

bool is_own_index(Oid index) {
    const Oid heap = IndexGetRelation(index, true);
    const Layout* layout = own_table(heap);
    // An index is locked after its table. Either may have been dropped by then.
    Relation open_heap = layout != nullptr ? try_table_open(heap, AccessShareLock) : nullptr;
    if (open_heap == nullptr) {
        return false;
    }
    bool is_own = false;
    if (Relation open_index = try_relation_open(index, AccessShareLock)) {
        const table::Index* wanted = own_index_named(*layout, RelationGetRelationName(open_index));
        is_own = wanted != nullptr &&
                 strcmp(table::describe_index(open_heap, open_index), wanted->definition) == 0;
        relation_close(open_index, AccessShareLock);
    }
    table_close(open_heap, AccessShareLock);
    return is_own;
}

bool is_own_check(const Layout& layout, const char* name) {
    return std::any_of(layout.checks.begin(), layout.checks.end(),
                       [&](const char* check) { return strcmp(check, name) == 0; });
}

std::optional<char> own_trigger_mode(const Layout& layout, const char* name) {
    for (const OwnTrigger& trigger : kOwnTriggers) {
        if (strcmp(trigger.name, name) == 0 && trigger.is_on(layout)) {
            return trigger.mode;
        }
    }
    return std::nullopt;
}

}  // namespace recur::hooks
