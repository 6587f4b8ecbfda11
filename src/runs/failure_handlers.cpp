#include "runs/failure_handlers.h"

#include "gates/events.h"
#include "job/current.h"
#include "job/options.h"
#include "job/steps.h"
#include "pg/json.h"
#include "pg/json_size.h"
#include "pg/role.h"
#include "pg/settings.h"

namespace recur::runs {

using namespace gates;

namespace {

// The job of the run that failed first.
Row find_culprit(Store& store, const Row& first) {
    std::optional<Row> earliest;
    if (is(first, State::failed) || is(first, State::expired)) {
        earliest = first;
    }
    MemoryContext memory = CurrentMemoryContext;
    store.for_each(step::by_run, steps_of(first), [&](const Row& step) {
        const auto job = store.first(job::step_finished,
                                     step_of(step).with(equal(job::state, name_of(State::failed))));
        if (job && (!earliest || job->get(job::finished_at) < earliest->get(job::finished_at))) {
            earliest = store.copy(*job, memory);
        }
        return Next::go_on;
    });
    return earliest.value_or(first);
}

Datum describe_failure(Store& store, const Row& first, const Row& culprit, NullableDatum payload) {
    const bool has_expired = is(culprit, State::expired);
    const auto error = has_expired ? std::nullopt : find_latest_error(store, culprit);
    return pg::JsonObject()
        .add("run_id", INT8OID, first.datum(job::id))
        .add("schedule_name", first.find(job::schedule_name))
        .add("scheduled_for", TIMESTAMPTZOID, first.datum(job::scheduled_for))
        .add("state", outcome_of(first))
        .add("error", has_expired ? "the job did not start before it expired"
                                  : culprit.find(job::last_error))
        .add("job_id", INT8OID, culprit.datum(job::id))
        .add("step", culprit.find(job::step))
        .add("sqlstate", error ? error->find(job_error::sqlstate) : std::nullopt)
        .add("payload", JSONBOID, payload)
        .build();
}

// The failed job's payload is left out if the two together would be too long.
Datum describe_failure(Store& store, const Row& first) {
    const Row culprit = find_culprit(store, first);
    const Datum whole = describe_failure(store, first, culprit, culprit.datum(job::payload));
    return pg::prints_longer_than(DatumGetJsonbP(whole), pg::kLongestBody)
               ? describe_failure(store, first, culprit, {0, true})
               : whole;
}

std::optional<std::string_view> handler_of(const Row& first) {
    if (first.get(job::handles_failure)) {
        return std::nullopt;
    }
    return first.has(job::on_failure)
               ? first.find(job::on_failure)
               : pg::default_failure_handler(pg::role_oid(first.get(job::owner)));
}

class FailureHandlers : public Watcher {
public:
    constexpr FailureHandlers() : Watcher("", Subject::nothing) {}

    void on_change(Store& store, const Change& change) const override {
        const Row& first = change.job;
        const auto handler =
            change.ends_run() && run_has_failed(first) ? handler_of(first) : std::nullopt;
        if (!handler) {
            return;
        }
        Row job = job_from(default_definition(), first.get(job::owner), pg::now());
        job.set(job::handler, handler);
        job.set(job::handles_failure, true);
        job.copy(job::priority, first, job::priority);
        job.set(job::payload, describe_failure(store, first));
        insert_job(store, job);
    }
};

constexpr FailureHandlers kInstance;

}  // namespace

const Watcher& kFailureHandlers = kInstance;

void note_origin(table::Store& store, Row& job) {
    const auto caller = current::job_id() != 0 ? find_job(store, current::job_id()) : std::nullopt;
    job.set(job::handles_failure, caller && caller->get(job::handles_failure));
}

}  // namespace recur::runs
