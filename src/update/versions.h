// Which version of the SQL objects this library serves, and which a database has.
#pragma once

#include "pg/postgres.h"

namespace recur::update {

constexpr const char* kExtension = "pg_recur";
constexpr const char* kVersion = "0.3.0";

// Whether `version` is a release that can be updated to kVersion.
bool is_earlier_release(std::string_view version);

// A row of pg_extension.
struct Extension {
    Oid oid;
    const char* name;
    const char* version;
    Oid owner;
};

// These read the latest committed rows, take no lock on the extension, and allocate in the current
// memory context.
std::optional<Extension> find_extension();

// Whether this database has pg_recur in an earlier release.
bool is_outdated();

// pg_recur first, and then its companions: the extensions named pg_recur_* that require it. They
// are released together, and so have the same versions. A list of Extension.
List* extension_and_companions();

// Those of them that are in an earlier release.
List* outdated_extensions();

// Whether one of pg_recur's own scripts is running. Its tables may then be half made.
bool is_in_own_script();

// The OIDs of an extension's objects in one catalog.
List* members_of(Oid extension, Oid catalog);

}  // namespace recur::update
