#include "pg/role_settings.h"

#include "pg/array.h"
#include "pg/compat.h"

namespace recur::pg {
namespace {

struct SavedSetting {
    config_generic* variable;
    const char* value;
    GucSource source;
};

const char* find_in_array(Datum settings, const char* name) {
    Datum* entries = nullptr;
    int count = 0;
    deconstruct_array(DatumGetArrayTypeP(settings), TEXTOID, -1, false, TYPALIGN_INT, &entries,
                      nullptr, &count);
    const size_t length = strlen(name);
    for (int i = 0; i < count; i++) {
        const char* entry = TextDatumGetCString(entries[i]);
        if (pg_strncasecmp(entry, name, length) == 0 && entry[length] == '=') {
            return entry + length + 1;
        }
    }
    return nullptr;
}

// An array of "name=value".
std::optional<Datum> stored_array(Relation catalog, Oid database, Oid role) {
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(database));
    ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(role));
    SysScanDesc scan = systable_beginscan(catalog, DbRoleSettingDatidRolidIndexId, true, nullptr,
                                          keys.size(), keys.data());
    std::optional<Datum> array;
    if (HeapTuple tuple = systable_getnext(scan)) {
        bool is_null = false;
        const Datum settings = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
                                            RelationGetDescr(catalog), &is_null);
        array = is_null ? array : PointerGetDatum(DatumGetArrayTypePCopy(settings));
    }
    systable_endscan(scan);
    return array;
}

const char* find_stored(Relation catalog, Oid database, Oid role, const char* name) {
    const auto array = stored_array(catalog, database, role);
    return array ? find_in_array(*array, name) : nullptr;
}

DefElem* new_setting(const char* name, const char* value) {
    return makeDefElem(pstrdup(name), reinterpret_cast<Node*>(makeString(pstrdup(value))), -1);
}

const char* built_in_value(config_generic* setting) {
    switch (setting->vartype) {
        case PGC_BOOL:
            return reinterpret_cast<config_bool*>(setting)->boot_val ? "on" : "off";
        case PGC_INT:
            return psprintf("%d", reinterpret_cast<config_int*>(setting)->boot_val);
        case PGC_REAL:
            return psprintf("%g", reinterpret_cast<config_real*>(setting)->boot_val);
        case PGC_ENUM: {
            auto* choice = reinterpret_cast<config_enum*>(setting);
            return config_enum_lookup_by_value(choice, choice->boot_val);
        }
        case PGC_STRING:
            break;
    }
    const char* text = reinterpret_cast<config_string*>(setting)->boot_val;
    return text != nullptr ? text : "";
}

// A session forgets the server's value of what its own role or client has set at login, as a driver
// does with the time zone. The files still have it.
List* hidden_server_settings() {
    ConfigVariable* first_line = nullptr;
    ConfigVariable* last_line = nullptr;
    for (const char* file : std::array<const char*, 2>{ConfigFileName, PG_AUTOCONF_FILENAME}) {
        ParseConfigFile(file, false, nullptr, 0, 0, DEBUG1, &first_line, &last_line);
    }
    List* settings = NIL;
    List* variables = compat::all_settings();
    ListCell* cell = nullptr;
    foreach (cell, variables) {
        auto* variable = static_cast<config_generic*>(lfirst(cell));
        if (variable->reset_source < PGC_S_USER || variable->reset_source > PGC_S_CLIENT ||
            (variable->flags & GUC_NO_RESET_ALL) != 0) {
            continue;
        }
        const char* value = built_in_value(variable);
        for (const ConfigVariable* line = first_line; line != nullptr; line = line->next) {
            if (!line->ignore && pg_strcasecmp(line->name, variable->name) == 0) {
                value = line->value;
            }
        }
        settings = lappend(settings, new_setting(variable->name, value));
    }
    FreeConfigVariables(first_line);
    return settings;
}

// All that ALTER ROLE could change.
List* save_settings() {
    List* saved = NIL;
    List* variables = compat::all_settings();
    ListCell* cell = nullptr;
    foreach (cell, variables) {
        auto* variable = static_cast<config_generic*>(lfirst(cell));
        if (variable->context >= PGC_SUSET) {
            const char* value = GetConfigOption(variable->name, false, false);
            auto* setting = static_cast<SavedSetting*>(palloc(sizeof(SavedSetting)));
            *setting = {variable, pstrdup(value != nullptr ? value : ""), variable->source};
            saved = lappend(saved, setting);
        }
    }
    return saved;
}

// A value yields only to a stronger source, so its source is weakened first, as a reload does for
// a line that has left the file. Not down to PGC_S_DEFAULT: PostgreSQL lists those that are above.
void restore(const SavedSetting& saved) {
    const GucSource source = std::max(saved.source, PGC_S_DYNAMIC_DEFAULT);
    saved.variable->source = saved.variable->reset_source = source;
    set_config_option(saved.variable->name, saved.value, PGC_SUSET, source, GUC_ACTION_SET, true,
                      WARNING, false);
}

void apply_database_settings() {
    Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
    Snapshot snapshot = RegisterSnapshot(GetCatalogSnapshot(DbRoleSettingRelationId));
    ApplySetting(snapshot, MyDatabaseId, InvalidOid, catalog, PGC_S_DATABASE);
    ApplySetting(snapshot, InvalidOid, InvalidOid, catalog, PGC_S_GLOBAL);
    UnregisterSnapshot(snapshot);
    table_close(catalog, AccessShareLock);
}

}  // namespace

const char* find_role_setting(Oid role, const char* name) {
    Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
    const char* value = find_stored(catalog, MyDatabaseId, role, name);
    if (value == nullptr) {
        value = find_stored(catalog, InvalidOid, role, name);
    }
    table_close(catalog, AccessShareLock);
    return value;
}

List* settings_at_login(Oid role) {
    List* settings = hidden_server_settings();
    Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
    for (const Oid whose : {InvalidOid, role}) {
        for (const Oid database : {InvalidOid, MyDatabaseId}) {
            if (const auto array = stored_array(catalog, database, whose)) {
                for_each_element(*array, [&](NullableDatum entry) {
                    char* name = TextDatumGetCString(entry.value);
                    char* value = strchr(name, '=');
                    if (value != nullptr) {
                        *value++ = '\0';
                        settings = lappend(settings, new_setting(name, value));
                    }
                });
            }
        }
    }
    table_close(catalog, AccessShareLock);
    return settings;
}

// PostgreSQL has no way to connect without a role's settings, so they are undone.
void without_role_settings(void (*connect)()) {
    MemoryContext memory =
        AllocSetContextCreate(TopMemoryContext, "pg_recur settings", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    List* saved = save_settings();
    MemoryContextSwitchTo(caller);
    connect();

    StartTransactionCommand();
    bool has_restored = false;
    ListCell* cell = nullptr;
    foreach (cell, saved) {
        const auto* setting = static_cast<const SavedSetting*>(lfirst(cell));
        const GucSource source = setting->variable->reset_source;
        if (source == PGC_S_USER || source == PGC_S_DATABASE_USER) {
            restore(*setting);
            has_restored = true;
        }
    }
    if (has_restored) {
        apply_database_settings();
    }
    CommitTransactionCommand();
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

}  // namespace recur::pg
