// How another extension, a companion, serves the queues named "<prefix>:<destination>[/<rest>]".
//
// The companion's script creates the function recur.serve_<prefix>(internal), in C, which returns a
// pointer to a QueueService. It needs no preloading, and calls nothing in this library. When such a
// queue has a job due, the launcher starts one worker for that database and prefix. That worker
// (companions/worker.cpp) leases jobs as an outside worker would, and has the service deliver them:
//
//     start(a)  start(b)  advance() ... advance()  conclude(a)  stop(a)  ...  stop(b)
//                                       sets a.is_done                        b was cancelled
//
// health() misses a companion if the extension pg_recur_<prefix> is available but not installed,
// and its comment has the words "queues named <prefix>:".
#pragma once

#include "pg/clock.h"

namespace recur::pg {

// One attempt of a job. It and all that it points to last until stop().
struct Delivery {
    MemoryContext memory;
    const char* queue;
    Oid owner;
    const char* key;  // a UUID that is the same in every attempt of the job
    Datum payload;
    Duration timeout;  // the service keeps to it
    bool may_repeat;   // false for a job with one attempt, which must not be sent twice

    const char* schedule_name;  // null if it has no schedule
    std::optional<DateADT> day;
    std::optional<WallTime> period_start;
    std::optional<WallTime> period_end;

    // The service sets these.
    void* state;
    bool is_done;
};

struct DeliveryResult {
    Datum output = 0;  // jsonb, for a success

    int sqlstate = 0;  // 0 for a success
    const char* message = nullptr;
    const char* hint = nullptr;
    bool may_retry = true;
    Duration least_delay = 0s;  // before the next attempt
};

// It changes with any struct in this file.
constexpr int kQueueServiceVersion = 1;

struct QueueService {
    int version;
    Duration default_timeout;

    // Raises unless that role may use the queue. It is asked at the call that names the queue, and
    // again and again during a delivery, which an error ends.
    void (*check)(const char* queue, Oid owner);

    // The rest is called only in the worker, which has a superuser's rights.

    // Once. Returns a socket that is readable when advance() has work, and how many deliveries may
    // be under way in all.
    struct Opened {
        pgsocket socket;
        int capacity;
    };
    Opened (*open)();

    // These three run in a transaction. An error in the last two fails the attempt.
    int (*capacity)(const char* destination);
    void (*start)(Delivery& delivery);
    DeliveryResult (*conclude)(Delivery& delivery);

    // These two run outside one, and do not wait. advance() says how soon it must be called again.
    Duration (*advance)();
    void (*stop)(Delivery& delivery);
};

// Lower-case letters and digits, ended by zeros. All zeros for none.
using QueuePrefix = std::array<char, 16>;

// The prefix of a queue that a companion in this database serves.
std::optional<QueuePrefix> served_prefix(std::string_view queue);

// Loads the companion's library. Null if it is not installed here.
const QueueService* find_queue_service(const QueuePrefix& prefix);

// Has the queue's companion, if there is one, check it.
void check_served_queue(std::string_view queue, Oid owner);

// Of a queue that has a prefix.
inline std::string_view destination_of(std::string_view queue) {
    queue.remove_prefix(queue.find(':') + 1);
    return {queue.data(), std::min(queue.find('/'), queue.size())};
}

}  // namespace recur::pg
