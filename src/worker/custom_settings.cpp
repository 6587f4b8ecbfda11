#include "worker/custom_settings.h"

#include "pg/compat.h"

namespace recur::worker::custom_settings {
namespace {

// Each one slows the making of the next a little.
constexpr int kMostPlaceholders = 250;

// No valid name has this character. It takes the place of the first, so that a library which
// reserves the name's prefix finds nothing to warn about.
constexpr char kMark = '\x01';

struct Placeholder {
    config_generic* setting;  // null once PostgreSQL has freed or dropped it
    const char* name;
    Size libraries;  // a library that was loaded since may have claimed the name
    bool is_hidden;
};

List* placeholders = NIL;  // oldest first
bool must_search = false;
bool has_visible_placeholder = false;

void set_hidden(Placeholder& placeholder, bool hidden) {
    placeholder.is_hidden = hidden;
    pg::compat::change_initial_of_setting(placeholder.setting,
                                          hidden ? kMark : placeholder.name[0]);
}

void adopt(config_generic* setting) {
    auto* placeholder = static_cast<Placeholder*>(palloc(sizeof(Placeholder)));
    *placeholder = {setting, pstrdup(setting->name), EstimateLibraryStateSpace(), false};
    placeholders = lappend(placeholders, placeholder);
    set_hidden(*placeholder, true);
}

void hide_new_placeholders() {
    List* settings = pg::compat::all_settings();
    ListCell* cell = nullptr;
    foreach (cell, settings) {
        auto* setting = static_cast<config_generic*>(lfirst(cell));
        if ((setting->flags & GUC_CUSTOM_PLACEHOLDER) == 0 || setting->source != PGC_S_DEFAULT ||
            setting->name[0] == kMark) {
            continue;
        }
        if (pg::compat::kCanRenameSettings) {
            adopt(setting);
        } else {
            has_visible_placeholder = true;
        }
    }
    list_free(settings);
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

bool need_new_process() {
    return list_length(placeholders) >= kMostPlaceholders || has_visible_placeholder;
}

}  // namespace recur::worker::custom_settings
