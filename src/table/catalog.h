// Whether the extension is in this database, in which version, and where its tables are. Worked out
// once for each backend, and again after DDL.
#pragma once

#include "table/schema.h"

namespace recur::table::catalog {

enum class Installed {
    no,
    yes,      // and it stays, in this version, until the transaction ends
    unknown,  // in a version that is newer than this library
};

Installed lock_extension();

// Raises 55000, and names both versions.
[[noreturn]] void refuse_unknown_version();

// Makes every backend read the version again.
void announce_update();

// Takes no lock and never raises. A table that is not installed has an invalid OID.
std::array<Oid, kTableCount> table_oids_if_installed();

// These need lock_extension() first.
Version version();
const char* version_name();
Oid table_oid(Table table);
Oid sequence_oid(const char* name);

inline bool has(Table table) { return layout_of(table).since <= version(); }
inline bool has(const AnyColumn& column) { return column.since <= version(); }
inline bool is_current() { return version() == kCurrentVersion; }

}  // namespace recur::table::catalog
