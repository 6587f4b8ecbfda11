#include "pg/settings.h"

#include "pg/compat.h"
#include "pg/role_settings.h"

namespace recur::pg {
namespace {

constexpr Settings kDefaults{true, 4, 30 * SECS_PER_DAY, 0, 1000, false, nullptr};
constexpr int kMostExecutors = 1024;
constexpr int kLargestBatch = 100000;

GucSource source_of_enabled() {
    static const config_generic* setting = compat::setting_named("recur.enabled");
    return setting->source;
}

}  // namespace

Settings settings = kDefaults;

void define_settings() {
    DefineCustomBoolVariable("recur.enabled", "Lets the pg_recur workers run.",
                             "Set it for one database with ALTER DATABASE.", &settings.enabled,
                             kDefaults.enabled, PGC_SUSET, 0, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "recur.max_executors", "Sets the most jobs that run at once in the whole server.",
        "Each takes one of max_worker_processes.", &settings.max_executors, kDefaults.max_executors,
        1, kMostExecutors, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "recur.retention", "Sets how long finished jobs, their errors and skips are kept.",
        "-1 keeps them all.", &settings.retention_seconds, kDefaults.retention_seconds, -1, INT_MAX,
        PGC_SUSET, GUC_UNIT_S, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "recur.max_role_executors", "Sets the most executors that one role gets.",
        "0 sets no cap. Set it for one role with ALTER ROLE.", &settings.max_role_executors,
        kDefaults.max_role_executors, 0, kMostExecutors, PGC_SUSET, 0, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("recur.max_batch",
                            "Sets the most jobs that one call of a batch handler gets.", nullptr,
                            &settings.max_batch, kDefaults.max_batch, 1, kLargestBatch, PGC_SUSET,
                            0, nullptr, nullptr, nullptr);
    DefineCustomBoolVariable("recur.allow_nologin", "Lets a role without LOGIN own jobs.",
                             "Set it with ALTER ROLE. It needs PostgreSQL 17 or later.",
                             &settings.allow_nologin, kDefaults.allow_nologin, PGC_SUSET, 0,
                             nullptr, nullptr, nullptr);
    DefineCustomStringVariable("recur.on_failure",
                               "Names the handler for failed runs that have none of their own.",
                               "Set it with ALTER DATABASE or ALTER ROLE.", &settings.on_failure,
                               "", PGC_SUSET, 0, nullptr, nullptr, nullptr);
    MarkGUCPrefixReserved("recur");
}

std::optional<std::string_view> default_failure_handler(Oid role) {
    static const config_generic* setting = compat::setting_named("recur.on_failure");
    const char* name = find_role_setting(role, setting->name);
    name = name != nullptr ? name : find_role_setting(InvalidOid, setting->name);
    if (name == nullptr) {
        name =
            setting->reset_source < PGC_S_GLOBAL ? GetConfigOptionResetString(setting->name) : "";
    }
    return name[strspn(name, " \t")] != '\0' ? std::optional<std::string_view>(name) : std::nullopt;
}

bool is_enabled_for_caller() {
    const GucSource source = source_of_enabled();
    if (source > PGC_S_DATABASE) {
        return settings.enabled;
    }
    bool enabled = source == PGC_S_DATABASE ? kDefaults.enabled : settings.enabled;
    if (const char* value = find_role_setting(InvalidOid, "recur.enabled")) {
        parse_bool(value, &enabled);
    }
    return enabled;
}

}  // namespace recur::pg
