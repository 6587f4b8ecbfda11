#include "worker/trial.h"

#include "gates/events.h"
#include "gates/step_gate.h"
#include "job/current.h"
#include "job/steps.h"
#include "new_rows/attempt.h"
#include "pg/command.h"
#include "pg/compat.h"
#include "pg/error_callback.h"
#include "pg/handler.h"
#include "pg/subtransaction.h"
#include "runs/steps.h"
#include "worker/plans.h"
#include "worker/trial_session.h"

namespace recur::worker::trial {
namespace {

using gates::Store;
using jobs::Event;
using jobs::Next;
using jobs::Row;

constexpr int kMostSnoozes = 1000;

template <typename Action>
void with_store(Action action) {
    const std::array gates{&gates::kStepGate};
    const std::array<const gates::Watcher*, 2> watchers{&runs::kDeclaredSteps, &gates::kStepGate};
    if (!gates::with_new_store({gates, watchers}, action)) {
        elog(ERROR, "extension \"pg_recur\" was dropped during recur.try_run()");
    }
}

[[noreturn]] void refuse(const char* what) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("recur.try_run() cannot run %s", what),
            errhint("It runs the whole job in your transaction. Use recur.trigger_now()."));
}

// The trial's subtransaction keeps a procedure from committing, as a transaction block does.
QueryCompletion execute(RawStmt* statement, const char* sql, ParamListInfo parameters) {
    const CommandTag tag = CreateCommandTag(statement->stmt);
    List* plan = plans::make_once(statement, sql, parameters);
    Portal portal = CreateNewPortal();
    portal->visible = false;
    PortalDefineQuery(portal, nullptr, sql, tag, plan, nullptr);
    PortalStart(portal, parameters, 0, InvalidSnapshot);
    QueryCompletion completion;
    pg::compat::run_portal(portal, None_Receiver, &completion);
    PortalDrop(portal, false);
    CommandCounterIncrement();
    return completion;
}

const char* run_sql(const char* sql, ParamListInfo parameters) {
    List* statements = pg::parse_command(sql);
    ListCell* cell = nullptr;
    foreach (cell, statements) {
        if (IsA(lfirst_node(RawStmt, cell)->stmt, TransactionStmt)) {
            refuse("a command that controls its transactions");
        }
    }
    QueryCompletion completion{};
    foreach (cell, statements) {
        completion = execute(lfirst_node(RawStmt, cell), sql, parameters);
    }
    return pg::command_tag(completion);
}

bool lacks_new_rows(const Row& job) {
    bool lacks = false;
    if (job.has(job::new_rows_of)) {
        with_store([&](Store& store) { lacks = !new_rows::has_rows_past_bookmark(store, job); });
    }
    return lacks;
}

// Returns its result.
const char* run_work(const Row& job) {
    if (lacks_new_rows(job)) {
        return new_rows::kNoRowsResult;
    }
    if (const auto command = job.find(job::command)) {
        if (!command->empty() && command->front() == '\\') {
            refuse("a command that another extension carries out");
        }
        jobs::current::begin(job.get(job::id), false);
        return run_sql(pg::c_string(*command), nullptr);
    }
    const pg::Handler handler = pg::resolve_handler(pg::c_string(job.get(job::handler)));
    jobs::current::begin(job.get(job::id), handler.takes_batch());
    Datum argument = job.get(job::payload);
    if (handler.takes_batch()) {
        argument = pg::batch_argument(handler, &argument, 1);
    } else {
        pg::check_payload_keys(handler, argument);
    }
    return run_sql(
        pg::invocation(handler),
        pg::only_parameter(argument, handler.takes_batch() ? handler.argument_type : JSONBOID));
}

// Nothing if it is not ready, as when the run has cancelled it.
std::optional<Row> start(int64 id) {
    std::optional<Row> job;
    with_store([&](Store& store) {
        job = jobs::find_job(store, id);
        const auto started = job ? gates::foresee(store, *job, {Event::start},
                                                  std::max(pg::now(), job->get(job::run_at)))
                                 : std::nullopt;
        if (started) {
            store.detoast(*job);
            gates::carry_out(store, *job, *started);
        }
    });
    return job && is(*job, jobs::State::running) ? job : std::nullopt;
}

Row mark(int64 id, const char* result, const jobs::current::Wishes& wishes) {
    std::optional<Row> job;
    with_store([&](Store& store) {
        job = jobs::find_job(store, id);
        if (!job) {
            ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("job was cancelled"));
        }
        store.detoast(*job);
        job->set(job::result,
                 result != nullptr ? std::optional<std::string_view>(result) : std::nullopt);
        if (wishes.output != nullptr) {
            job->set(job::output, datumCopy(PointerGetDatum(wishes.output), false, -1));
        }
        gates::apply(store, *job, {wishes.snooze ? Event::snooze : Event::succeed});
    });
    return *job;
}

void describe_job(void* argument) {
    const Row& job = *static_cast<Row*>(argument);
    if (const auto step = job.find(job::step)) {
        errcontext("step \"%s\", in recur.try_run()", pg::c_string(*step));
    }
}

class Trial {
public:
    Trial(void (*report)(const Row&, void*), void* argument)
        : report_(report), argument_(argument) {}

    void run(Row& first) {
        attempt_memory_ =
            AllocSetContextCreate(CurrentMemoryContext, "pg_recur trial", ALLOCSET_DEFAULT_SIZES);
        first.set(job::run_at, pg::now());
        first.set(job::expires_at, std::nullopt);
        with_store([&](Store& store) { gates::insert_job(store, first); });
        run_job(first.get(job::id));
        // A step is declared after those that it waits for, so this order suits every run.
        for (int32 ordinal = 0; const auto step = step_after(first, ordinal);) {
            ordinal = step->get(step::ordinal);
            run_step(*step);
        }
    }

    void end(bool has_failed) const {
        trial_session::give_back(session_);
        if (has_failed) {
            trial_session::drop_what_survives_rollback(session_);
        }
    }

private:
    static std::optional<Row> step_after(const Row& first, int32 ordinal) {
        std::optional<Row> next;
        MemoryContext memory = CurrentMemoryContext;
        with_store([&](Store& store) {
            store.for_each(step::by_run, jobs::steps_of(first), [&](const Row& step) {
                const int32 its = step.get(step::ordinal);
                if (its > ordinal && (!next || its < next->get(step::ordinal))) {
                    next = store.copy(step, memory);
                }
                return Next::go_on;
            });
        });
        return next;
    }

    void run_step(const Row& step) {
        auto* ids = static_cast<int64*>(palloc(sizeof(int64) * step.get(step::jobs)));
        int count = 0;
        with_store([&](Store& store) {
            store.for_each(job::step_unfinished, jobs::step_of(step), [&](const Row& job) {
                if (count < step.get(step::jobs)) {
                    ids[count++] = job.get(job::id);
                }
                return Next::go_on;
            });
        });
        std::sort(ids, ids + count);
        std::for_each_n(ids, count, [&](int64 id) { run_job(id); });
    }

    void run_job(int64 id) {
        for (int snoozes = 0; snoozes <= kMostSnoozes; snoozes++) {
            CHECK_FOR_INTERRUPTS();
            MemoryContext caller = MemoryContextSwitchTo(attempt_memory_);
            const bool has_snoozed = run_attempt(id);
            MemoryContextSwitchTo(caller);
            MemoryContextReset(attempt_memory_);
            if (!has_snoozed) {
                return;
            }
        }
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the job has snoozed more than %d times", kMostSnoozes),
                errhint("In recur.try_run() a snooze goes on at once. Set up what the job waits "
                        "for before the call."));
    }

    // True if it has snoozed.
    bool run_attempt(int64 id) {
        auto job = start(id);
        if (!job) {
            return false;
        }
        const char* result =
            job->has(job::queue) ? nullptr : pg::with_error_callback(describe_job, &*job, [&] {
                const auto path =
                    job->has(job::command) ? job->find(job::search_path) : std::nullopt;
                trial_session::enter(session_, path ? pg::c_string(*path) : nullptr);
                const char* tag = run_work(*job);
                trial_session::leave(session_);
                return tag;
            });
        const Row marked = mark(id, result, jobs::current::wishes());
        jobs::current::end();
        if (jobs::is_finished(marked)) {
            report_(marked, argument_);
        }
        return !jobs::is_finished(marked);
    }

    void (*report_)(const Row&, void*);
    void* argument_;
    trial_session::Borrowed session_ = trial_session::borrow();
    MemoryContext attempt_memory_ = nullptr;
};

void explain_if_about_transactions(ErrorData& error) {
    if (error.sqlerrcode == ERRCODE_ACTIVE_SQL_TRANSACTION ||
        error.sqlerrcode == ERRCODE_INVALID_TRANSACTION_TERMINATION) {
        error.sqlerrcode = ERRCODE_FEATURE_NOT_SUPPORTED;
        error.hint = pstrdup(
            "recur.try_run() runs the whole job in your transaction, at your isolation level.");
    }
}

}  // namespace

void run(Row first, void (*report)(const Row&, void*), void* argument) {
    Trial trial(report, argument);
    trial_session::forbid_commit();
    jobs::current::set_trial(true);

    ErrorData* error = pg::any_error_of([&] { trial.run(first); });

    jobs::current::end();
    jobs::current::set_trial(false);
    trial_session::forbid_commit();
    trial.end(error != nullptr);
    if (error != nullptr) {
        explain_if_about_transactions(*error);
        ReThrowError(error);
    }
}

}  // namespace recur::worker::trial
