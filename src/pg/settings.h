// The recur.* settings.
#pragma once

namespace recur::pg {

struct Settings {
    bool enabled;
    int max_executors;
    int retention_seconds;  // negative keeps everything
};

extern Settings settings;

void define_settings();

}  // namespace recur::pg
