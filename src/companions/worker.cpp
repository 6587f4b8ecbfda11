// The worker for a companion's queues in one database: when it works, waits and leaves.
// pg/queue_service.h says what a companion is.
#include "claim/restore_lock.h"
#include "companions/backlog.h"
#include "companions/deliveries.h"
#include "pg/compat.h"
#include "pg/settings.h"
#include "worker/process.h"

namespace recur::companions {

namespace own_slot = ipc::own_slot;
using ipc::Outcome;

namespace {

constexpr Duration kErrorPause = 1s;

// An executor can make room at the end of its job, and this worker only after its slowest delivery.
constexpr Duration kYieldPatience = 1s;

enum Stop : sig_atomic_t { none, terminated, shut_down };
volatile sig_atomic_t stop = Stop::none;

WaitEventSet* wake_ups = nullptr;
MemoryContext error_memory = nullptr;

bool is_outdated = false;  // it has been retired, and leaves when nothing is under way
bool is_enabled = true;
bool has_stale_settings = false;
std::optional<SteadyTime> asked_to_yield_at;
SteadyTime paused_until{};

// No wait for a lock is long, so the loop can see to it, where it may still write.
void on_sigterm(int /*signal*/, siginfo_t* info, void* /*context*/) {
    const int saved = errno;
    stop = info->si_pid == PostmasterPid ? Stop::shut_down : Stop::terminated;
    SetLatch(MyLatch);
    errno = saved;
}

void handle_sigterm() {
    struct sigaction action {};
    action.sa_sigaction = on_sigterm;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigemptyset(&action.sa_mask);
    sigaction(SIGTERM, &action, nullptr);
}

// What cannot be given back has its lease run out.
[[noreturn]] void leave_now(Outcome outcome) {
    if (deliveries::count() > 0) {
        worker::catch_error(error_memory, [] { deliveries::abandon(stop != Stop::terminated); });
    }
    own_slot::publish(kLongAgo);
    worker::leave(outcome);
}

// By someone who is about to drop, rename or copy it.
bool database_is_locked() {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
    return LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL ||
           !LockRelease(&tag, RowExclusiveLock, true);
}

// Any change to the database's settings retires its workers. That is no reason to cut off a
// delivery, nor to hold back new ones until the slowest has ended.
void answer_retirement() {
    ipc::with_pool_locked([](ipc::Pool& locked) {
        ipc::my_slot->retire = false;
        locked.wake_launcher();
    });
    is_outdated = has_stale_settings = true;
    if (database_is_locked()) {
        leave_now(Outcome::finished);
    }
}

// The session's own value knows nothing of an ALTER DATABASE since it connected.
void read_settings() {
    worker::begin_own_transaction(worker::Flush::later);
    is_enabled = pg::is_enabled_for_caller();
    has_stale_settings = false;
    worker::commit_transaction();
}

void leave_if_unwanted() {
    has_stale_settings = worker::absorb_signals() || has_stale_settings;
    if (stop != Stop::none) {
        leave_now(Outcome::failed);
    }
    if (deliveries::is_service_gone()) {
        leave_now(Outcome::absent);
    }
    if (deliveries::count() > 0) {
        if (own_slot::is_retired()) {
            answer_retirement();
        }
    } else if (!pg::settings.enabled) {
        worker::leave(Outcome::disabled);
    } else if (is_outdated || own_slot::is_retired() || worker::yields()) {
        worker::leave(Outcome::finished);
    }
    if (has_stale_settings) {
        read_settings();
    }
}

bool is_making_room() {
    const SteadyTime now = pg::steady_now();
    asked_to_yield_at =
        ipc::my_slot->may_yield ? std::optional(asked_to_yield_at.value_or(now)) : std::nullopt;
    return deliveries::count() > 0 && now - asked_to_yield_at.value_or(now) > kYieldPatience;
}

Duration until_settling(bool may_take) {
    const bool is_needed = deliveries::need_settling() ||
                           (may_take && deliveries::count() == 0 && !backlog::is_empty());
    const Duration wait = is_needed ? 0s : may_take ? backlog::until_survey() : kLongestSleep;
    return std::max(wait, paused_until - pg::steady_now());
}

// WaitLatchOrSocket() needs a new file for each wait, and the service may have reserved them all.
void watch_socket(pgsocket socket) {
    wake_ups = pg::compat::create_wait_event_set(3);
    AddWaitEventToSet(wake_ups, WL_EXIT_ON_PM_DEATH, PGINVALID_SOCKET, nullptr, nullptr);
    AddWaitEventToSet(wake_ups, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, nullptr);
    AddWaitEventToSet(wake_ups, WL_SOCKET_READABLE, socket, nullptr, nullptr);
}

void wait_while_busy(Duration duration) {
    if (ipc::my_slot->has_wake_up || own_slot::is_retired() || stop != Stop::none) {
        return;
    }
    pgstat_report_stat(false);
    WaitEvent event;
    WaitEventSetWait(wake_ups, std::chrono::ceil<std::chrono::milliseconds>(duration).count(),
                     &event, 1, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
}

void step() {
    if (own_slot::take_wake_up().recheck) {
        backlog::note_change();
    }
    const bool may_take = is_enabled && !is_making_room();
    const Duration until_service = deliveries::advance();
    const Duration wait = until_settling(may_take);
    const bool has_work = !backlog::is_empty() || backlog::until_survey() < kLongestSleep;
    own_slot::publish(has_work ? pg::now() + wait : kNever);

    if (wait == 0s) {
        pgstat_report_activity(STATE_RUNNING, "delivering jobs");
        deliveries::settle(may_take);
        worker::note_activity();
    } else if (deliveries::count() > 0) {
        wait_while_busy(std::min(wait, until_service));
    } else if (stop == Stop::none) {
        worker::rest(wait);
    }
}

void recover_from(const ErrorData& error) {
    deliveries::undo_settle();
    const bool is_blocked = error.sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
                            error.sqlerrcode == ERRCODE_QUERY_CANCELED;
    paused_until = pg::steady_now() + (is_blocked ? kBlockedPause : kErrorPause);
    if (!is_blocked && !claim::restore_is_running()) {
        ereport(WARNING, errcode(error.sqlerrcode),
                errmsg("%s failed, and tries again: %s", MyBgworkerEntry->bgw_type, error.message));
        // The error may come again at once, and not from settle().
        pg_usleep(kBlockedPause.count());
    }
}

}  // namespace

extern "C" PGDLLEXPORT void recur_companion_main(Datum slot) {
    worker::join_lane(slot);
    worker::connect_as(InvalidOid);
    if (!pg::settings.enabled) {
        worker::leave(Outcome::disabled);
    }
    // The database's owner may have set these. A search_path chooses the conversions of encodings.
    SetConfigOption("exit_on_error", "off", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("search_path", "pg_catalog", PGC_SUSET, PGC_S_OVERRIDE);
    watch_socket(deliveries::open(own_slot::lane().prefix));
    // Nothing is sent or received while this process waits for a lock.
    SetConfigOption("lock_timeout", "100ms", PGC_SUSET, PGC_S_OVERRIDE);
    error_memory = AllocSetContextCreate(TopMemoryContext, "pg_recur error", ALLOCSET_SMALL_SIZES);
    handle_sigterm();
    for (;;) {
        MemoryContextReset(error_memory);
        if (const ErrorData* error = worker::catch_error(error_memory, [] {
                leave_if_unwanted();
                step();
            })) {
            recover_from(*error);
        }
    }
}

}  // namespace recur::companions
