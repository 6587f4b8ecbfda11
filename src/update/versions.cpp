#include "update/versions.h"

namespace recur::update {
namespace {

constexpr std::array<std::string_view, 2> kEarlierReleases{"0.1.0", "0.2.0"};
constexpr std::string_view kCompanionPrefix = "pg_recur_";

Extension* read_extension(HeapTuple tuple, Relation catalog) {
    const auto* row = reinterpret_cast<Form_pg_extension>(GETSTRUCT(tuple));
    bool is_null = false;
    const Datum version =
        heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(catalog), &is_null);
    auto* extension = static_cast<Extension*>(palloc(sizeof(Extension)));
    *extension = {row->oid, pstrdup(NameStr(row->extname)), TextDatumGetCString(version),
                  row->extowner};
    return extension;
}

// pg_recur, if it is installed, and then those whose names are like a companion's.
List* similar_extensions() {
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_extension_extname, BTGreaterEqualStrategyNumber, F_NAMEGE,
                CStringGetDatum(kExtension));
    // PostgreSQL keeps no cache of pg_extension, so its catalog snapshot may be out of date.
    Snapshot snapshot = RegisterSnapshot(GetNonHistoricCatalogSnapshot(ExtensionRelationId));
    Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, ExtensionNameIndexId, true, snapshot, 1, &key);
    List* found = NIL;
    while (HeapTuple tuple = systable_getnext(scan)) {
        Extension* extension = read_extension(tuple, catalog);
        if (strcmp(extension->name, kExtension) == 0) {
            found = lcons(extension, found);
        } else if (std::string_view(extension->name).rfind(kCompanionPrefix, 0) == 0) {
            found = lappend(found, extension);
        }
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    UnregisterSnapshot(snapshot);
    return found;
}

List* dependents_of(Oid extension, Oid catalog, DependencyType kind) {
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(keys.data(), Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(ExtensionRelationId));
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(extension));
    Relation depend = table_open(DependRelationId, AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(depend, DependReferenceIndexId, true, nullptr, keys.size(), keys.data());
    List* found = NIL;
    while (HeapTuple tuple = systable_getnext(scan)) {
        const auto* row = reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple));
        if (row->classid == catalog && row->deptype == kind) {
            found = lappend_oid(found, row->objid);
        }
    }
    systable_endscan(scan);
    table_close(depend, AccessShareLock);
    return found;
}

const Extension* core_among(List* extensions) {
    const auto* first = extensions != NIL ? static_cast<Extension*>(linitial(extensions)) : nullptr;
    return first != nullptr && strcmp(first->name, kExtension) == 0 ? first : nullptr;
}

}  // namespace

bool is_earlier_release(std::string_view version) {
    return std::count(kEarlierReleases.begin(), kEarlierReleases.end(), version) > 0;
}

std::optional<Extension> find_extension() {
    const Extension* core = core_among(similar_extensions());
    return core != nullptr ? std::optional(*core) : std::nullopt;
}

bool is_outdated() {
    const auto extension = find_extension();
    return extension && is_earlier_release(extension->version);
}

List* extension_and_companions() {
    List* extensions = similar_extensions();
    const Extension* core = core_among(extensions);
    if (core == nullptr || list_length(extensions) == 1) {
        return core != nullptr ? extensions : NIL;
    }
    List* requiring = dependents_of(core->oid, ExtensionRelationId, DEPENDENCY_NORMAL);
    ListCell* cell = nullptr;
    foreach (cell, extensions) {
        const auto* each = static_cast<Extension*>(lfirst(cell));
        if (each != core && !list_member_oid(requiring, each->oid)) {
            extensions = foreach_delete_current(extensions, cell);
        }
    }
    return extensions;
}

List* outdated_extensions() {
    List* outdated = NIL;
    List* extensions = extension_and_companions();
    ListCell* cell = nullptr;
    foreach (cell, extensions) {
        if (is_earlier_release(static_cast<Extension*>(lfirst(cell))->version)) {
            outdated = lappend(outdated, lfirst(cell));
        }
    }
    return outdated;
}

bool is_in_own_script() {
    return creating_extension && CurrentExtensionObject == get_extension_oid(kExtension, true);
}

List* members_of(Oid extension, Oid catalog) {
    return dependents_of(extension, catalog, DEPENDENCY_EXTENSION);
}

}  // namespace recur::update
