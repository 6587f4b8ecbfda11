// The recur.* settings.
#pragma once

namespace recur::pg {

struct Settings {
    bool enabled;
    int max_executors;
    int retention_seconds;   // negative keeps everything
    int max_role_executors;  // 0 for no cap
    int max_batch;
    bool allow_nologin;
};

extern Settings settings;

void define_settings();

}  // namespace recur::pg
