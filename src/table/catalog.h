// Whether the extension is in this database, in which version, and where its tables are. Worked out
// once for each backend, and again after DDL.
#pragma once

#include "table/schema.h"

namespace recur::table::catalog {

enum class Installed {
    no,
    yes,      // and it stays, in this version, until the transaction ends
    unknown,  // in another version than this library's
};

// In a client's session, it first waits for an update that is to come. See update/waiting.h.
Installed lock_extension();

// Raises 55000, and says what to do.
[[noreturn]] void refuse_unknown_version();

// For a function that is given a row of one of the tables, and reads it before it opens the store.
void require_own_version();

// Makes every backend read the version again.
void announce_update();

// Takes no lock and never raises. A table that is not installed has an invalid OID.
std::array<Oid, kTableCount> table_oids_if_installed();

// These need lock_extension() first.
Oid table_oid(Table table);
Oid sequence_oid(const char* name);

}  // namespace recur::table::catalog
