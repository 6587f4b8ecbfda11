#include "jobs/job.h"

#include "ipc/on_commit.h"
#include "jobs/history.h"
#include "jobs/queues.h"
#include "jobs/requests.h"
#include "jobs/schedule.h"
#include "jobs/turns.h"
#include "pg/clock.h"
#include "pg/role.h"

namespace recur::store {
namespace {

constexpr Duration kLongestBackOff = 1h;
constexpr int kLongestErrorText = 64 * 1024;

void announce(const Row& job) {
    const bool pending = is(job, state::pending);
    if (pending && !job.get(jobs::held)) {
        if (job.has(jobs::queue)) {
            announce_queue(job.get(jobs::queue), job.get(jobs::run_at));
        } else {
            ipc::on_commit::wake_executor(pg::role_oid(job.get(jobs::owner)), 3,
                                          {job.get(jobs::run_at), job.get(jobs::id)});
        }
    }
    if (const auto deadline = job.find(pending ? jobs::expires_at : jobs::lease_expires_at)) {
        ipc::on_commit::wake_scheduler(ipc::chores_at(*deadline));
    }
}

// A schedule's job is held until pass_turn() has seen whether it may go next.
void make_pending(Row& job, WallTime run_at) {
    job.set(jobs::state, state::pending);
    job.set(jobs::run_at, run_at);
    job.set(jobs::held, job.has(jobs::schedule_id));
    job.set(jobs::lease_expires_at, std::nullopt);
}

void pass_turn_of(Store& store, const Row& job) {
    if (const auto schedule_id = job.find(jobs::schedule_id)) {
        pass_turn(store, *schedule_id);
    }
}

// Once its schedule is gone, the job has no turn to wait for.
void save_to_run_again(Store& store, Row& job) {
    const bool has_schedule =
        job.has(jobs::schedule_id) && find_schedule(store, job.get(jobs::schedule_id));
    job.set(jobs::held, has_schedule);
    save_job(store, job);
    if (has_schedule) {
        pass_turn_of(store, job);
    }
}

Duration back_off(const Row& job) {
    const Duration first = pg::duration_of(job.get(jobs::retry_delay));
    const Duration longest = std::max(first, kLongestBackOff);
    Duration delay = first;
    for (int n = 1; n < job.get(jobs::attempt) && delay > 0s && delay < longest; n++) {
        delay *= 2;
    }
    return std::min(delay, longest);
}

std::optional<std::string_view> clipped(const char* text) {
    if (text == nullptr) {
        return std::nullopt;
    }
    return std::string_view(text,
                            pg_mbcliplen(text, static_cast<int>(strlen(text)), kLongestErrorText));
}

void record_error(Store& store, const Row& job, const Failure& failure) {
    Row error(Table::job_errors);
    error.set(job_errors::job_id, job.get(jobs::id));
    error.set(job_errors::attempt, job.get(jobs::attempt));
    error.set(job_errors::failed_at, pg::now());
    error.set(job_errors::sqlstate, unpack_sql_state(failure.sqlstate));
    error.set(job_errors::message, clipped(failure.message));
    error.set(job_errors::detail, clipped(failure.detail));
    error.set(job_errors::hint, clipped(failure.hint));
    error.set(job_errors::context, clipped(failure.context));
    // The key is taken if a DBA has set `attempt` back by hand, which must not stop a worker.
    store.insert_unless_taken(error, job_errors::by_job,
                              {equal(1, job.get(jobs::id)), equal(2, job.get(jobs::attempt))});
}

void report_final_failure(const Row& job, const Failure& failure) {
    const char* id = psprintf(INT64_FORMAT, job.get(jobs::id));
    const auto schedule = job.find(jobs::schedule_name);
    char* line = psprintf("pg_recur job %s%s failed on attempt %d: %s (SQLSTATE %s)", id,
                          schedule ? psprintf(" of schedule \"%s\"", pg::c_string(*schedule)) : "",
                          job.get(jobs::attempt), pg::c_string(job.get(jobs::last_error)),
                          unpack_sql_state(failure.sqlstate));
    std::replace(line, line + strlen(line), '\n', ' ');
    ereport(LOG_SERVER_ONLY, errmsg("%s", line), errhidestmt(true), errhidecontext(true));
    Async_Notify("recur_failed", id);
}

std::optional<Row> find_key_holder(Store& store, const Row& job) {
    return store.first(jobs::by_unique_key,
                       {equal(1, job.get(jobs::owner)), equal(2, job.get(jobs::unique_key))});
}

}  // namespace

Row new_job(Datum owner, WallTime run_at) {
    Row job(Table::jobs);
    job.set(jobs::owner, owner);
    job.set(jobs::state, state::pending);
    job.set(jobs::scheduled_for, run_at);
    job.set(jobs::run_at, run_at);
    job.set(jobs::attempt, 0);
    for (const Column<bool> flag : {jobs::manual, jobs::urgent, jobs::held, jobs::kept}) {
        job.set(flag, false);
    }
    return job;
}

int64 insert_job(Store& store, Row& job) {
    if (!job.has(jobs::unique_key)) {
        job.set(jobs::id, store.next_id(Table::jobs));
        store.insert(job);
    } else {
        do {
            if (const auto holder = find_key_holder(store, job)) {
                return holder->get(jobs::id);
            }
            job.set(jobs::id, store.next_id(Table::jobs));
        } while (!store.insert_unless_taken(
            job, jobs::by_unique_key,
            {equal(1, job.get(jobs::owner)), equal(2, job.get(jobs::unique_key))}));
    }
    announce(job);
    return job.get(jobs::id);
}

void save_job(Store& store, Row& job) {
    store.update(job);
    announce(job);
}

void start_attempt(Store& store, Row& job, std::optional<WallTime> lease_expires_at) {
    job.set(jobs::state, state::running);
    job.set(jobs::attempt, job.get(jobs::attempt) + 1);
    job.set(jobs::started_at, pg::now());
    job.set(jobs::expires_at, std::nullopt);
    job.set(jobs::lease_expires_at, lease_expires_at);
    save_job(store, job);
}

void succeed(Store& store, Row& job, std::optional<std::string_view> result) {
    job.set(jobs::result, result);
    end_job(store, job, state::succeeded);
}

void fail_attempt(Store& store, Row& job, const Failure& failure) {
    record_error(store, job, failure);
    job.set(jobs::last_error, clipped(failure.message));
    if (cancel_is_requested(store, job.get(jobs::id))) {
        end_job(store, job, state::cancelled);
    } else if (job.get(jobs::attempt) >= job.get(jobs::max_attempts)) {
        end_job(store, job, state::failed);
        report_final_failure(job, failure);
    } else {
        make_pending(job, add(pg::now(), back_off(job)));
        save_job(store, job);
        pass_turn_of(store, job);
    }
}

void refund_attempt(Store& store, Row& job) {
    job.set(jobs::attempt, job.get(jobs::attempt) - 1);
    make_pending(job, job.get(jobs::run_at));
    save_to_run_again(store, job);
}

void end_job_quietly(Store& store, Row& job, std::string_view final_state) {
    job.set(jobs::state, final_state);
    job.set(jobs::finished_at, pg::now());
    job.set(jobs::held, false);
    job.set(jobs::lease_expires_at, std::nullopt);
    store.update(job);
    if (const auto schedule_id = job.find(jobs::schedule_id)) {
        release_oldest_kept(store, kJobHistory, *schedule_id);
    }
}

void end_job(Store& store, Row& job, std::string_view final_state) {
    end_job_quietly(store, job, final_state);
    pass_turn_of(store, job);
}

void revive(Store& store, Row& job) {
    if (const auto holder =
            job.has(jobs::unique_key) ? find_key_holder(store, job) : std::nullopt) {
        ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("unfinished job " INT64_FORMAT " holds the unique_key of job " INT64_FORMAT,
                       holder->get(jobs::id), job.get(jobs::id)),
                errhint("Wait for that job, or cancel it first."));
    }
    withdraw_cancel_requests(store, job.get(jobs::id));
    make_pending(job, pg::transaction_start());
    job.set(jobs::max_attempts, job.get(jobs::attempt) + 1);
    job.set(jobs::finished_at, std::nullopt);
    job.set(jobs::expires_at, std::nullopt);
    job.set(jobs::urgent, true);
    job.set(jobs::kept, false);
    save_to_run_again(store, job);
}

}  // namespace recur::store
