#include "ipc/counters.h"

#include "ipc/segment.h"

namespace recur::ipc::counters {
namespace {

constexpr size_t kStartCounters = 4096;

struct Counters {
    static constexpr const char* kName = "pg_recur counters";

    std::array<pg_atomic_uint32, kStartCounters> starts;
    bool has_crashed;
    SteadyTime first_asked_at;
    std::array<std::pair<Oid, bool>, 4096> mentioned;
    size_t mention_count;

    // This runs before recovery, so the control file still says how the server last stopped.
    void set_up() {
        for (pg_atomic_uint32& count : starts) {
            pg_atomic_init_u32(&count, 0);
        }
        bool is_intact = false;
        ControlFileData* control = get_controlfile(DataDir, &is_intact);
        has_crashed = control->state != DB_SHUTDOWNED;
        pfree(control);
    }
};

using Shared = Segment<Counters>;

}  // namespace

void request_memory() { Shared::request(); }

uint32 count_start(uint64 lane) {
    static std::array<uint32, kStartCounters> own_starts{};
    Counters* shared = Shared::get();
    return shared != nullptr ? pg_atomic_add_fetch_u32(&shared->starts[lane % kStartCounters], 1)
                             : ++own_starts[lane % kStartCounters];
}

bool is_soon_after_crash(Duration period) {
    static std::optional<SteadyTime> since;
    if (!Shared::get()->has_crashed) {
        return false;
    }
    if (!since) {
        Shared::with_lock([](Counters& locked) {
            if (locked.first_asked_at == SteadyTime{}) {
                locked.first_asked_at = pg::steady_now();
            }
            since = locked.first_asked_at;
        });
    }
    return pg::steady_now() - *since < period;
}

bool is_first_mention(bool is_too_new) {
    static std::array<bool, 2> has_asked{};
    bool is_first = false;
    if (!std::exchange(has_asked[static_cast<int>(is_too_new)], true)) {
        Shared::with_lock([&](Counters& locked) {
            const std::pair mention(MyDatabaseId, is_too_new);
            is_first = std::count(locked.mentioned.begin(), locked.mentioned.end(), mention) == 0;
            if (is_first) {
                locked.mentioned[locked.mention_count++ % locked.mentioned.size()] = mention;
            }
        });
    }
    return is_first;
}

}  // namespace recur::ipc::counters
