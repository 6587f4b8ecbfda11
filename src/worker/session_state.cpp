#include "worker/session_state.h"

#include "pg/compat.h"
#include "pg/own_locks.h"
#include "pg/session_objects.h"
#include "worker/leftovers.h"

namespace recur::worker::session_state {
namespace {

List* trusted_settings = NIL;  // of DefElem, for those that the session has set
const char* changed_setting = nullptr;
List* unlogged_tables = NIL;

template <typename Visit>
void for_each_setting(Visit visit) {
    List* settings = pg::compat::all_settings();
    ListCell* cell = nullptr;
    foreach (cell, settings) {
        visit(*static_cast<const config_generic*>(lfirst(cell)));
    }
    list_free(settings);
}

std::string_view or_empty(const char* value) { return value != nullptr ? value : ""; }

// These end with their transaction, however they were set.
bool is_of_transaction(std::string_view name) {
    return name == "transaction_isolation" || name == "transaction_read_only" ||
           name == "transaction_deferrable";
}

bool is_set_beyond_transaction(const config_generic& setting) {
    for (const GucStack* level = setting.stack; level != nullptr; level = level->prev) {
        if (level->state == GUC_SET || level->state == GUC_SET_LOCAL) {
            return !is_of_transaction(setting.name);
        }
    }
    return false;
}

// Functions often change a setting and then put the old value back.
bool has_trusted_value(const config_generic& setting) {
    const char* value = pstrdup(or_empty(GetConfigOption(setting.name, true, false)).data());
    ListCell* cell = nullptr;
    foreach (cell, trusted_settings) {
        if (strcmp(lfirst_node(DefElem, cell)->defname, setting.name) == 0) {
            return strcmp(strVal(lfirst_node(DefElem, cell)->arg), value) == 0;
        }
    }
    return (setting.flags & GUC_SUPERUSER_ONLY) == 0 &&
           or_empty(GetConfigOptionResetString(setting.name)) == value;
}

bool has_temporary_object() {
    if ((MyXactFlags & XACT_FLAGS_ACCESSEDTEMPNAMESPACE) != 0) {
        // The commit would drop the tables that are ON COMMIT DROP only after this.
        PreCommit_on_commit_actions();
        CommandCounterIncrement();
    }
    return pg::temporary_objects() != NIL;
}

// The lock table does not tell a session's lock from a transaction's.
bool may_hold_advisory_lock() {
    bool found = false;
    if (leftovers::has_asked_for_session_lock()) {
        pg::for_each_own_lock([&](const LOCKTAG& tag, LOCKMASK /*held*/) {
            found = found || tag.locktag_type == LOCKTAG_ADVISORY;
        });
    }
    return found;
}

}  // namespace

void begin() {
    trusted_settings = unlogged_tables = NIL;
    changed_setting = nullptr;
}

void trust_settings() {
    MemoryContext caller = MemoryContextSwitchTo(MessageContext);
    trusted_settings = NIL;
    for_each_setting([](const config_generic& setting) {
        if (setting.source == PGC_S_SESSION) {
            char* value = pstrdup(or_empty(GetConfigOption(setting.name, true, false)).data());
            trusted_settings = lappend(
                trusted_settings,
                makeDefElem(pstrdup(setting.name), reinterpret_cast<Node*>(makeString(value)), -1));
        }
    });
    MemoryContextSwitchTo(caller);
}

void check_settings() {
    for_each_setting([](const config_generic& setting) {
        if (changed_setting == nullptr && is_set_beyond_transaction(setting) &&
            !has_trusted_value(setting)) {
            changed_setting = MemoryContextStrdup(MessageContext, setting.name);
        }
    });
}

void note_unlogged_writes() {
    pg::for_each_relation_locked_in(
        LOCKBIT_ON(RowExclusiveLock) | LOCKBIT_ON(AccessExclusiveLock),
        [](Oid relation, const FormData_pg_class& form) {
            if (form.relpersistence == RELPERSISTENCE_UNLOGGED &&
                form.relkind == RELKIND_RELATION) {
                MemoryContext caller = MemoryContextSwitchTo(MessageContext);
                unlogged_tables = list_append_unique_oid(unlogged_tables, relation);
                MemoryContextSwitchTo(caller);
            }
        });
}

bool needs_unlogged_table() {
    ListCell* cell = nullptr;
    foreach (cell, unlogged_tables) {
        if (get_rel_relkind(lfirst_oid(cell)) != '\0' &&
            get_rel_persistence(lfirst_oid(cell)) == RELPERSISTENCE_UNLOGGED) {
            return true;
        }
    }
    return false;
}

const char* find_loss() {
    if (changed_setting != nullptr) {
        return psprintf("a value for %s that no SET statement of the command gave",
                        changed_setting);
    }
    if (has_temporary_object()) {
        return "a temporary table or other temporary object";
    }
    if (pg::prepared_statement_names() != NIL) {
        return "a prepared statement";
    }
    if (pg::cursor_names() != NIL) {
        return "a cursor";
    }
    if (may_hold_advisory_lock()) {
        return "an advisory lock";
    }
    return pg::compat::has_replication_origin() ? "a replication origin" : nullptr;
}

}  // namespace recur::worker::session_state
