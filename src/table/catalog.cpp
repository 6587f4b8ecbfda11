#include "table/catalog.h"

#include "table/binding.h"
#include "update/versions.h"
#include "update/waiting.h"

namespace recur::table::catalog {
namespace {

using update::kExtension;

constexpr const char* kSchema = "recur";

bool located = false;
Oid extension = InvalidOid;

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
        const auto installed = update::find_extension();
        if (installed && installed->oid == candidate &&
            strcmp(installed->version, update::kVersion) == 0) {
            extension = candidate;
            locate_tables();
            located = true;
            return Installed::yes;
        }
        UnlockDatabaseObject(ExtensionRelationId, candidate, 0, AccessShareLock);
        if (installed && installed->oid == candidate &&
            !(update::is_earlier_release(installed->version) && update::wait_for_update())) {
            return Installed::unknown;
        }
    }
}

void refuse_unknown_version() { update::refuse_other_version(); }

void require_own_version() {
    if (lock_extension() == Installed::unknown) {
        refuse_unknown_version();
    }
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

Oid table_oid(Table table) { return tables[static_cast<int>(table)]; }

Oid sequence_oid(const char* name) { return relation_named(name); }

}  // namespace recur::table::catalog
