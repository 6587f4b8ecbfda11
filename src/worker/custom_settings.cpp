#include "worker/custom_settings.h"

#include "pg/postgres.h"

#if PG_VERSION_NUM >= 190000
#error "Check that rename_out_of_reach() still agrees with how guc.c finds a setting."
#endif

namespace recur::worker::custom_settings {
namespace {

// Each one slows the search for the next a little.
constexpr int kMostForgotten = 250;

// No valid name has this character, and it sorts before all that one can have.
constexpr char kMark = '\x01';

int forgotten = 0;

void rename_out_of_reach(config_generic& setting) {
#if PG_VERSION_NUM >= 160000
    // A hash table has this very string as its key, and no longer finds it once it differs.
    const_cast<char*>(setting.name)[0] = kMark;
#else
    // The settings are a sorted array, in which the longer name has the same place.
    setting.name = psprintf("%s%c", setting.name, kMark);
#endif
    forgotten++;
}

bool is_left_over(const config_generic& setting) {
    return (setting.flags & GUC_CUSTOM_PLACEHOLDER) != 0 && setting.source == PGC_S_DEFAULT &&
           strchr(setting.name, kMark) == nullptr;
}

}  // namespace

void forget_unset() {
    Assert(!IsTransactionState() && CurrentMemoryContext == TopMemoryContext);
#if PG_VERSION_NUM >= 160000
    int count = 0;
    config_generic** settings = get_guc_variables(&count);
#else
    const int count = GetNumConfigOptions();
    config_generic** settings = get_guc_variables();
#endif
    for (int i = 0; i < count; i++) {
        if (is_left_over(*settings[i])) {
            rename_out_of_reach(*settings[i]);
        }
    }
#if PG_VERSION_NUM >= 160000
    pfree(static_cast<void*>(settings));
#endif
}

bool are_too_many() { return forgotten >= kMostForgotten; }

}  // namespace recur::worker::custom_settings
