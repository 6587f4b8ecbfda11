// The recur.* settings.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

struct Settings {
    bool enabled;
    int max_executors;
    int retention_seconds;   // negative keeps everything
    int max_role_executors;  // 0 for no cap
    int max_batch;
    bool allow_nologin;
    char* on_failure;
};

extern Settings settings;

void define_settings();

// recur.enabled, as of now. A session keeps the value that its database had when it connected, and
// a pool's connections last long. One that has set its own value goes by that.
bool is_enabled_for_caller();

// recur.on_failure, as a new session of that role would have it. Any session may end the role's
// run.
std::optional<std::string_view> default_failure_handler(Oid role);

}  // namespace recur::pg
