#include "pg_cron/errand.h"

#include "engine/engine.h"
#include "gates/events.h"
#include "ipc/own_slot.h"
#include "job/current.h"
#include "pg_cron/errand_slots.h"
#include "pg_cron/request.h"
#include "pg_cron/work.h"
#include "worker/session.h"
#include "worker/transaction.h"

namespace recur::pg_cron {
namespace {

struct Worker {
    BackgroundWorkerHandle* handle;
    shm_mq_handle* messages;
};

void require_home(const Work::Route& route) {
    if (route.home != get_database_name(MyDatabaseId)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the job runs in database \"%s\" only from database \"%s\"",
                       pg::c_string(route.database), pg::c_string(route.home)),
                errdetail("This database is a copy of that one, or has been renamed."),
                errhint("To run it from here, give it its database again with cron.alter_job()."));
    }
}

// The job's owner may have raised max_attempts. The commit also gives up the locks on our tables.
void make_attempt_the_last() {
    engine::with_store([](gates::Store& store) {
        auto job = jobs::find_job(store, ipc::own_slot::running_job());
        if (job && job->get(job::max_attempts) - job->get(job::extra_attempts) > 1 &&
            jobs::lock_job_if(store, *job, jobs::Wait::yes, jobs::is_in_executor) ==
                jobs::Lock::taken) {
            gates::edit_job(store, *job, [&] {
                job->set(job::max_attempts, job->get(job::attempt));
                job->set(job::extra_attempts, job->get(job::attempt) - 1);
            });
        }
    });
    worker::commit_transaction();
    worker::session::begin_transaction();
}

BackgroundWorkerHandle* start_worker(dsm_segment* segment) {
    if (!spares_scheduler(1)) {
        return nullptr;
    }
    BackgroundWorker worker{};
    worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
    worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
    worker.bgw_restart_time = BGW_NEVER_RESTART;
    strlcpy(worker.bgw_name, kErrandWorkerType, sizeof worker.bgw_name);
    strlcpy(worker.bgw_type, worker.bgw_name, sizeof worker.bgw_type);
    strlcpy(worker.bgw_library_name, "pg_recur", sizeof worker.bgw_library_name);
    strlcpy(worker.bgw_function_name, "recur_cron_errand_main", sizeof worker.bgw_function_name);
    worker.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment));
    worker.bgw_notify_pid = MyProcPid;
    BackgroundWorkerHandle* handle = nullptr;
    return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : nullptr;
}

// The queue goes first, or the worker could wait for ever for room for its last message.
void end_worker(int /*code*/, Datum argument) {
    const auto* worker = reinterpret_cast<Worker*>(DatumGetPointer(argument));
    HOLD_INTERRUPTS();
    shm_mq_detach(worker->messages);
    TerminateBackgroundWorker(worker->handle);
    // Also its process group, as pg_terminate_backend() does, for the sake of COPY PROGRAM.
    if (pid_t pid = 0; GetBackgroundWorkerPid(worker->handle, &pid) == BGWH_STARTED) {
        kill(-pid, SIGTERM);
    }
    WaitForBackgroundWorkerShutdown(worker->handle);
    RESUME_INTERRUPTS();
}

ErrorData* read_report(StringInfo message) {
    auto* report = static_cast<ErrorData*>(palloc(sizeof(ErrorData)));
    pq_parse_errornotice(message, report);
    // Only FATAL for the worker.
    report->elevel = std::min(report->elevel, ERROR);
    // The job is free to set its client_encoding.
    for (char* text : {report->message, report->detail, report->hint, report->context,
                       report->internalquery, report->schema_name, report->table_name,
                       report->column_name, report->datatype_name, report->constraint_name}) {
        if (text != nullptr) {
            text[pg_encoding_verifymbstr(GetDatabaseEncoding(), text,
                                         static_cast<int>(strlen(text)))] = '\0';
        }
    }
    return report;
}

// Until the worker has gone. Returns its error, if it had one.
ErrorData* relay_messages(const Worker& worker) {
    MemoryContext caller = CurrentMemoryContext;
    MemoryContext memory =
        AllocSetContextCreate(caller, "pg_recur_cron notice", ALLOCSET_DEFAULT_SIZES);
    ErrorData* error = nullptr;
    Size size = 0;
    void* bytes = nullptr;
    while (shm_mq_receive(worker.messages, &size, &bytes, false) == SHM_MQ_SUCCESS) {
        CHECK_FOR_INTERRUPTS();
        StringInfoData message{static_cast<char*>(bytes), static_cast<int>(size),
                               static_cast<int>(size), 0};
        const int type = pq_getmsgbyte(&message);
        if (type == 'E' && error == nullptr) {
            error = read_report(&message);
        } else if (type == 'N') {
            MemoryContextSwitchTo(memory);
            ThrowErrorData(read_report(&message));
            MemoryContextSwitchTo(caller);
            MemoryContextReset(memory);
        }
    }
    WaitForBackgroundWorkerShutdown(worker.handle);
    return error;
}

// To wait in the executor would keep the very slot that another such job needs. The delay varies,
// so that jobs which are due together do not come back together.
const char* snooze_for_slot() {
    constexpr int kShortest = 200;
    constexpr int kLongest = 2000;
    // For recur.health().
    ipc::with_pool_locked([](ipc::Pool& locked) { locked.ran_short_at = pg::now(); });
    jobs::current::snooze(
        static_cast<int>(pg_prng_uint64_range(&pg_global_prng_state, kShortest, kLongest)) * 1ms);
    return "waiting for a free one of max_worker_processes";
}

}  // namespace

const char* run_in_other_database(const char* command) {
    if (*command != '\\' || !read_work(command).route) {
        return nullptr;
    }
    make_attempt_the_last();
    const Work work = read_work(command);
    require_home(*work.route);
    const Oid owner = GetAuthenticatedUserId();
    const Oid database = checked_database(work.route->database, owner);

    dsm_segment* segment = dsm_create(sizeof(Errand) + work.command.size() + 1, 0);
    auto* errand = static_cast<Errand*>(dsm_segment_address(segment));
    *errand = {database, owner, GetDatabaseEncoding(), false, {}, {}, {}};
    strlcpy(errand->application_name.data(), application_name, errand->application_name.size());
    *std::copy(work.command.begin(), work.command.end(), errand->command()) = '\0';
    shm_mq* queue = shm_mq_create(errand->queue.data(), errand->queue.size());
    shm_mq_set_receiver(queue, MyProc);

    shm_mq_handle* messages = shm_mq_attach(queue, segment, nullptr);
    const Worker worker{start_worker(segment), messages};
    if (worker.handle == nullptr) {
        dsm_detach(segment);
        return snooze_for_slot();
    }
    shm_mq_set_handle(messages, worker.handle);
    ErrorData* volatile error = nullptr;
    PG_ENSURE_ERROR_CLEANUP(end_worker, PointerGetDatum(&worker));
    {
        pgstat_report_activity(STATE_RUNNING, command);
        // So that the wait holds no vacuum back.
        InvalidateCatalogSnapshot();
        error = relay_messages(worker);
    }
    PG_END_ENSURE_ERROR_CLEANUP(end_worker, PointerGetDatum(&worker));

    const char* result = MemoryContextStrdup(MessageContext, errand->result.data());
    const bool gave_up_slot = errand->gave_up_slot;
    dsm_detach(segment);
    if (gave_up_slot) {
        return snooze_for_slot();
    }
    if (*result != '\0') {
        return result;
    }
    if (error != nullptr) {
        ThrowErrorData(error);
    }
    ereport(
        ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
        errmsg("the job's worker in database \"%s\" was lost", pg::c_string(work.route->database)),
        errhint("The server's log may say why."));
}

}  // namespace recur::pg_cron
