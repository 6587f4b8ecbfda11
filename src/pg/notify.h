// NOTIFY, for messages that may be lost.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Sends nothing when the server's queue is nearly full, which would fail the commit.
inline void notify(const char* channel, const char* payload) {
    constexpr double kFullest = 0.95;
    if (DatumGetFloat8(OidFunctionCall0(F_PG_NOTIFICATION_QUEUE_USAGE)) < kFullest) {
        Async_Notify(channel, payload);
    }
}

}  // namespace recur::pg
