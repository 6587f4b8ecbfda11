// Why executors have left after a job, for recur.health(). A new one takes some milliseconds to
// start, which a user sees only as jobs that drain slowly.
#pragma once

#include "pg/clock.h"

namespace recur::ipc::departures {

enum class Reason : uint8 {
    library,          // one that is not known to keep nothing
    stateful_code,    // a language, a foreign-data wrapper or dblink
    temporary_table,  // its buffers cannot be given back
    custom_settings,  // too many names
    login_trigger,    // it set up something that a reset undoes
    replication,      // an origin, or a backup that is open
};
constexpr std::array<std::string_view, 6> kReasonNames{"library",         "stateful_code",
                                                       "temporary_table", "custom_settings",
                                                       "login_trigger",   "replication"};

struct Cause {
    Reason reason;
    NameData name{};  // of the library or language, if there is one
};

struct Tally {
    Oid database;
    Oid owner;
    Cause cause;
    int64 count;
    WallTime last_at;
    WallTime burst_began_at;
    int in_burst;
    std::optional<WallTime> frequent_at;  // when they last left several times a second
};

void request_memory();

void count(Oid owner, const Cause& cause);

// A list of Tally for this database, since the server started. The stalest make way for new ones.
List* read();

}  // namespace recur::ipc::departures
