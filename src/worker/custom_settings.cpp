#include "worker/custom_settings.h"

#include "pg/postgres.h"

#if PG_VERSION_NUM >= 190000
#error "Check that set_hidden() still agrees with how guc.c finds a setting."
#endif

namespace recur::worker::custom_settings {
namespace {

// Each one slows the making of the next a little.
constexpr int kMostPlaceholders = 250;

// No valid name has this character, and it sorts before all that one can have.
constexpr char kMark = '\x01';

struct Placeholder {
    config_generic* setting;  // null once PostgreSQL has freed or dropped it
    const char* name;
    const char* hidden_name;
    Size libraries;  // a library that was loaded since may have claimed the name
    bool is_hidden;
};

List* placeholders = NIL;  // oldest first
bool must_search = false;

void set_hidden(Placeholder& placeholder, bool hidden) {
    placeholder.is_hidden = hidden;
#if PG_VERSION_NUM >= 160000
    // A hash table has this very string as its key, and does not find it while it differs.
    const_cast<char*>(placeholder.setting->name)[0] = hidden ? kMark : placeholder.name[0];
#else
    placeholder.setting->name = hidden ? placeholder.hidden_name : placeholder.name;
#endif
}

void adopt(config_generic* setting) {
    // In PostgreSQL 15 the settings are a sorted array. This name sorts right after the true one,
    // and before those of older placeholders, so the newest can change between the two in place.
    const char* hidden_name =
        psprintf("%s%c%010d", setting->name, kMark, INT_MAX - list_length(placeholders));
    const char* name = PG_VERSION_NUM >= 160000 ? pstrdup(setting->name) : setting->name;
    auto* placeholder = static_cast<Placeholder*>(palloc(sizeof(Placeholder)));
    *placeholder = {setting, name, hidden_name, EstimateLibraryStateSpace(), false};
    placeholders = lappend(placeholders, placeholder);
    set_hidden(*placeholder, true);
}

void hide_new_placeholders() {
#if PG_VERSION_NUM >= 160000
    int count = 0;
    config_generic** settings = get_guc_variables(&count);
#else
    const int count = GetNumConfigOptions();
    config_generic** settings = get_guc_variables();
#endif
    for (int i = 0; i < count; i++) {
        if ((settings[i]->flags & GUC_CUSTOM_PLACEHOLDER) != 0 &&
            settings[i]->source == PGC_S_DEFAULT && strchr(settings[i]->name, kMark) == nullptr) {
            adopt(settings[i]);
        }
    }
#if PG_VERSION_NUM >= 160000
    pfree(static_cast<void*>(settings));
#endif
}

bool is_placeholder(const char* name) {
    return (GetConfigOptionFlags(name, true) & GUC_CUSTOM_PLACEHOLDER) != 0;
}

Placeholder* newest_named(const char* name) {
    for (int i = list_length(placeholders) - 1; i >= 0; i--) {
        auto* placeholder = static_cast<Placeholder*>(list_nth(placeholders, i));
        if (pg_strcasecmp(placeholder->name, name) == 0) {
            return placeholder;
        }
    }
    return nullptr;
}

}  // namespace

void before_set(const char* name) {
    if (strchr(name, GUC_QUALIFIER_SEPARATOR) == nullptr || is_placeholder(name) ||
        GetConfigOption(name, true, false) != nullptr) {
        return;
    }
    Placeholder* placeholder = newest_named(name);
    if (placeholder != nullptr && placeholder->setting != nullptr &&
        placeholder->libraries == EstimateLibraryStateSpace()) {
        set_hidden(*placeholder, false);
    } else {
        must_search = true;
    }
}

void note_unknown_names() { must_search = true; }

void hide_unset() {
    Assert(!IsTransactionState() && CurrentMemoryContext == TopMemoryContext);
    ListCell* cell = nullptr;
    foreach (cell, placeholders) {
        auto* placeholder = static_cast<Placeholder*>(lfirst(cell));
        if (placeholder->is_hidden) {
            continue;
        }
        // Defining the name frees its placeholder, even if the library then fails to load.
        if (is_placeholder(placeholder->name)) {
            set_hidden(*placeholder, true);
        } else {
            placeholder->setting = nullptr;
            placeholder->is_hidden = true;
        }
    }
    if (std::exchange(must_search, false)) {
        hide_new_placeholders();
    }
}

bool are_too_many() { return list_length(placeholders) >= kMostPlaceholders; }

}  // namespace recur::worker::custom_settings
