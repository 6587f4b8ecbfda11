// Refuses changes to the extension's tables that the store would ignore or could not work with. It
// writes the tables directly, so it fires no trigger or rule, checks no foreign key and fills in no
// default.
//
// There are two checks. One reads each statement before it runs, so that a refusal never has the
// workers queue behind a lock. The other watches objects being made and dropped, which catches
// what a statement does not spell out: CASCADE, a foreign key inside another table's definition, or
// a trigger that another extension creates.
//
// Whatever got in earlier can be removed. The guard stands aside for the extension's own scripts,
// for pg_upgrade, and under allow_system_table_mods, with which a superuser can make any repair.
// It is not there at all in a session that has not loaded the library.
#pragma once

#include "pg/postgres.h"

namespace recur::hooks {

// pg_restore --disable-triggers wraps each table's rows in DISABLE and ENABLE TRIGGER ALL. A
// refusal would fail the restore, and running them would leave our triggers firing at the wrong
// times. So for those this gives a notice and returns true, and the caller skips the statement.
bool keep_triggers_despite(Node* statement);

void guard_statement(Node* statement);
void guard_object(ObjectAccessType access, Oid catalog, Oid object, int column, void* detail);

}  // namespace recur::hooks
