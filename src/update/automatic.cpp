#include "update/automatic.h"

#include "update/obstacles.h"
#include "update/trial.h"
#include "update/versions.h"

namespace recur::update {
namespace {

// What the update creates then has the same owner as the rest.
void alter_as_owner(const Extension& extension) {
    Oid caller = InvalidOid;
    int context = 0;
    GetUserIdAndSecContext(&caller, &context);
    SetUserIdAndSecContext(superuser_arg(extension.owner) ? extension.owner : BOOTSTRAP_SUPERUSERID,
                           context | SECURITY_LOCAL_USERID_CHANGE);
    SPI_connect();
    // Files that are newer than the library may have arrived already.
    SPI_execute(psprintf("ALTER EXTENSION %s UPDATE TO %s", quote_identifier(extension.name),
                         quote_literal_cstr(kVersion)),
                false, 0);
    SPI_finish();
    SetUserIdAndSecContext(caller, context);
}

}  // namespace

void alter_extensions(List* outdated) {
    // The database's owner, who is no superuser, may have set these, and must not change what the
    // scripts mean. Under Citus every node has a scheduler, and updates itself after its restart.
    with_settings({{"search_path", "pg_catalog, pg_temp"},
                   {"standard_conforming_strings", "on"},
                   {"transform_null_equals", "off"},
                   {"array_nulls", "on"},
                   {"default_table_access_method", "heap"},
                   {"citus.enable_ddl_propagation", "off"}},
                  [&] {
                      ListCell* cell = nullptr;
                      foreach (cell, outdated) {
                          alter_as_owner(*static_cast<Extension*>(lfirst(cell)));
                      }
                  });
}

void report_success(const char* database, List* updated) {
    forget_obstacle();
    ListCell* cell = nullptr;
    foreach (cell, updated) {
        const auto* extension = static_cast<Extension*>(lfirst(cell));
        ereport(LOG, errmsg("%s in database \"%s\" was updated from %s to %s", extension->name,
                            database, extension->version, kVersion));
    }
}

void report_obstacle(const char* database, const char* text, const ErrorData* error) {
    if (note_obstacle(text)) {
        const bool has_detail = error != nullptr && error->detail != nullptr;
        const bool has_hint = error != nullptr && error->hint != nullptr;
        ereport(
            WARNING,
            errcode(error != nullptr ? error->sqlerrcode
                                     : ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("the update of pg_recur to %s in database \"%s\" %s", kVersion, database, text),
            has_detail ? errdetail_internal("%s", error->detail) : 0,
            errhint("%s%sThe scheduler keeps trying.", has_hint ? error->hint : "",
                    has_hint ? " " : ""));
    }
}

}  // namespace recur::update
