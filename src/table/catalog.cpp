#include "table/catalog.h"

#include "table/binding.h"

namespace recur::table::catalog {
namespace {

constexpr const char* kExtension = "pg_recur";
constexpr const char* kSchema = "recur";

bool located = false;
Oid extension = InvalidOid;

std::array<char, NAMEDATALEN> installed_version_name{};
std::array<Oid, kTableCount> tables{};

void forget(Datum /*unused*/, Oid relation) {
    if (!OidIsValid(relation) || std::count(tables.begin(), tables.end(), relation) > 0) {
        located = false;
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

void read_version() {
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_extension_oid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(extension));
    // PostgreSQL keeps no cache of pg_extension, so its catalog snapshot may be out of date.
    Snapshot snapshot = RegisterSnapshot(GetNonHistoricCatalogSnapshot(ExtensionRelationId));
    Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, ExtensionOidIndexId, true, snapshot, 1, &key);
    HeapTuple tuple = systable_getnext(scan);
    if (!HeapTupleIsValid(tuple)) {
        elog(ERROR, "could not find tuple for extension %u", extension);
    }
    bool is_null = false;
    const char* name = TextDatumGetCString(
        heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(catalog), &is_null));
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    UnregisterSnapshot(snapshot);

    strlcpy(installed_version_name.data(), name, installed_version_name.size());
}

void locate_tables() {
    for (int i = 0; i < kTableCount; i++) {
        tables[i] = relation_named(kLayouts[i].name);
        if (getExtensionOfObject(RelationRelationId, tables[i]) != extension) {
            refuse_layout(kLayouts[i].name);
        }
    }
}

}  // namespace

// DROP EXTENSION and the update script take this lock before any table's, so they cannot deadlock
// with a worker.
Installed lock_extension() {
    static bool listening = false;
    if (!listening) {
        CacheRegisterRelcacheCallback(forget, 0);
        listening = true;
    }
    for (;;) {
        const Oid candidate = located ? extension : get_extension_oid(kExtension, true);
        if (!OidIsValid(candidate)) {
            return Installed::no;
        }
        LockDatabaseObject(ExtensionRelationId, candidate, 0, AccessShareLock);
        if (located) {
            return Installed::yes;
        }
        if (get_extension_oid(kExtension, true) == candidate) {
            extension = candidate;
            read_version();
            if (strcmp(version_name(), kVersion) != 0) {
                return Installed::unknown;
            }
            locate_tables();
            located = true;
            return Installed::yes;
        }
    }
}

void refuse_unknown_version() {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("this database has pg_recur %s, but the server has loaded the library of %s",
                   version_name(), kVersion),
            errhint("Install the files of pg_recur %s, and restart the server.", version_name()));
}

void announce_update() {
    const Oid jobs = table_oids_if_installed()[static_cast<int>(Table::jobs)];
    if (OidIsValid(jobs)) {
        CacheInvalidateRelcacheByRelid(jobs);
    }
}

std::array<Oid, kTableCount> table_oids_if_installed() {
    std::array<Oid, kTableCount> oids{};
    const Oid schema = get_namespace_oid(kSchema, true);
    if (OidIsValid(schema) && OidIsValid(get_extension_oid(kExtension, true))) {
        std::transform(kLayouts.begin(), kLayouts.end(), oids.begin(),
                       [&](const Layout& table) { return get_relname_relid(table.name, schema); });
    }
    return oids;
}

const char* version_name() { return installed_version_name.data(); }

Oid table_oid(Table table) { return tables[static_cast<int>(table)]; }

Oid sequence_oid(const char* name) { return relation_named(name); }

}  // namespace recur::table::catalog
