#include "pg_cron/settings.h"

#include "pg/excerpt.h"
#include "pg/zone.h"

namespace recur::pg_cron {
namespace {

// The last two are read by name, since the real pg_cron may have defined them instead.
char* database_name = nullptr;
char* zone_name = nullptr;
bool match_dom_and_dow = false;

const char* show_database_name() {
    const bool is_unset = *database_name == '\0' && IsTransactionState();
    const char* current = is_unset ? get_database_name(MyDatabaseId) : nullptr;
    return current != nullptr ? current : database_name;
}

}  // namespace

bool real_pg_cron_is_loaded() {
    List* libraries = NIL;
    SplitDirectoriesString(pstrdup(shared_preload_libraries_string), ',', &libraries);
    ListCell* cell = nullptr;
    foreach (cell, libraries) {
        const auto* path = static_cast<const char*>(lfirst(cell));
        const char* separator = last_dir_separator(path);
        const std::string_view file = separator != nullptr ? separator + 1 : path;
        if (file == "pg_cron" || file == "pg_cron" DLSUFFIX) {
            return true;
        }
    }
    return false;
}

// The prefix is not reserved, so that pg_cron's other settings may stay in postgresql.conf.
void define_settings() {
    DefineCustomStringVariable("cron.database_name", "For scripts that ask where pg_cron is.",
                               "It has no effect. Unless it is set, it names the current database.",
                               &database_name, "", PGC_SUSET, 0, nullptr, nullptr,
                               show_database_name);
    DefineCustomStringVariable("cron.timezone", "Sets the time zone of the jobs in schema cron.",
                               "It is read when a job is given its schedule.", &zone_name, "GMT",
                               PGC_USERSET, 0, nullptr, nullptr, nullptr);
    DefineCustomBoolVariable("cron.match_dom_and_dow",
                             "Makes a job in schema cron fire only where both day fields match.",
                             "It is read when a job is given its schedule.", &match_dom_and_dow,
                             false, PGC_USERSET, 0, nullptr, nullptr, nullptr);
}

std::string_view time_zone() {
    const char* setting = GetConfigOption("cron.timezone", true, false);
    if (setting == nullptr || *setting == '\0' || pg_strcasecmp(setting, "GMT") == 0) {
        return "UTC";
    }
    // To pg_cron, UTC+12 is twelve hours west. As a Windows id it would be twelve hours east.
    if (pg_strncasecmp(setting, "UTC+", 4) == 0 || pg_strncasecmp(setting, "UTC-", 4) == 0 ||
        !pg::find_zone(setting)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("cron.timezone is \"%s\", which is not an IANA zone", pg::excerpt(setting)),
                errhint("Set it to one, such as Europe/Paris."));
    }
    return pg::canonical_zone(setting);
}

bool matches_both_days() {
    const char* setting = GetConfigOption("cron.match_dom_and_dow", true, false);
    bool is_on = false;
    return setting != nullptr && parse_bool(setting, &is_on) && is_on;
}

}  // namespace recur::pg_cron
