// What a job's own code calls: current_job, step, set_output and give_up.
#include "api/caller.h"
#include "api/options.h"
#include "engine/engine.h"
#include "job/current.h"
#include "job/errors.h"
#include "pg/array.h"
#include "pg/handler.h"
#include "pg/role.h"
#include "runs/steps.h"

namespace recur::api {

using gates::Store;
using jobs::Row;

namespace {

Row current_job_row(const char* function) {
    std::optional<Row> job;
    engine::with_store([&](Store& store) {
        job = require_current_job(store, function);
        store.detoast(*job);
    });
    // A cursor WITH HOLD runs at commit, after the job has been marked.
    if (!is(*job, jobs::State::running)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("%s cannot be called once the job has ended", function),
                errhint("Call it from a statement of the job, and not from a cursor WITH HOLD."));
    }
    return *job;
}

Row defaults_from(const Row& declarer) {
    Row definition = jobs::default_definition();
    definition.set(
        schedule::max_attempts,
        std::max(declarer.get(job::max_attempts) - declarer.get(job::extra_attempts), 1));
    definition.copy(schedule::retry_delay, declarer, job::retry_delay);
    definition.copy(schedule::timeout, declarer, job::timeout);
    definition.copy(schedule::priority, declarer, job::priority);
    return definition;
}

Datum checked_after(const Argument& argument) {
    if (argument.given.isnull) {
        return PointerGetDatum(construct_empty_array(TEXTOID));
    }
    if (pg::count_elements(argument.given.value) > runs::kMostSteps) {
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("after names more than %d steps", runs::kMostSteps),
                errhint("A run has no more steps than that. Name each once."));
    }
    pg::for_each_element(argument.given.value, [](NullableDatum name) {
        checked_name({"an element of after", name});
    });
    return argument.given.value;
}

// NULL is what array_agg() makes of no rows, so the default is an array that no query makes by
// chance.
std::optional<Datum> checked_for_each(const Argument& argument) {
    if (argument.given.isnull) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("for_each must not be null"),
                errhint("array_agg() over no rows gives NULL. Use ARRAY(SELECT ...), which gives "
                        "an empty array, and so a step with no job."));
    }
    const ArrayType* array = DatumGetArrayTypeP(argument.given.value);
    const bool is_default = ARR_NDIM(array) == 1 && ARR_LBOUND(array)[0] == 0 &&
                            ARR_DIMS(array)[0] == 1 && ARR_HASNULL(array);
    return is_default ? std::nullopt : std::optional(PointerGetDatum(array));
}

// A queue's workers are another program, which has no business with the run's payload.
void inherit_payload(Row& definition, const Row& declarer) {
    const Datum payload = declarer.get(job::payload);
    if (const auto handler = definition.find(schedule::handler)) {
        definition.set(schedule::payload,
                       pg::fitting_part(pg::resolve_handler(pg::c_string(*handler)), payload));
    } else if (definition.has(schedule::command)) {
        definition.set(schedule::payload, payload);
    }
}

// Returns for_each, as it is to be stored.
std::optional<Datum> check_payloads(const Arguments& arguments, Row& definition, Oid owner) {
    const auto for_each = checked_for_each(arguments["for_each"]);
    if (!for_each) {
        definition.set(schedule::payload,
                       check_payload(definition, definition.get(schedule::payload), owner));
        return std::nullopt;
    }
    if (!arguments["payload"].given.isnull) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("payload cannot be combined with for_each"),
            errhint("Each element of for_each is a job's payload. Add what they share to each."));
    }
    ArrayBuildState* checked = initArrayResult(JSONBOID, CurrentMemoryContext, false);
    pg::for_each_element(*for_each, [&](NullableDatum element) {
        const Argument payload{"an element of for_each", element};
        if (element.isnull) {
            payload.refuse_null();
        }
        accumArrayResult(checked, check_payload(definition, *checked_jsonb(payload), owner), false,
                         JSONBOID, CurrentMemoryContext);
    });
    return makeArrayResult(checked, CurrentMemoryContext);
}

// A procedure that recur.retry() calls again comes past the steps that it has committed.
bool is_declared_again(Store& store, const Row& declarer, std::string_view name) {
    if (!jobs::current::is_repeating()) {
        return false;
    }
    const int64 run_id = declarer.find(job::run_id).value_or(declarer.get(job::id));
    const auto step =
        store.first(step::by_run, {equal(step::run_id, run_id), equal(step::name, name)});
    return step && step->get(step::declared_by) == declarer.get(job::id) &&
           step->get(step::declared_in) < declarer.get(job::attempt);
}

}  // namespace

RECUR_SQL_FUNCTION(recur_current_job) {
    refuse_in_batch("recur.current_job()");
    std::optional<Datum> result;
    if (const int64 id = jobs::current::job_id()) {
        engine::with_store([&](Store& store) {
            if (const auto job = jobs::find_job(store, id)) {
                result = HeapTupleGetDatum(store.as_tuple(*job));
            }
        });
    }
    fcinfo->isnull = !result;
    return result.value_or(0);
}

RECUR_SQL_FUNCTION(recur_step) {
    constexpr const char* kFunction = "recur.step()";
    const Row declarer = current_job_row(kFunction);
    require_writable(kFunction);
    const Oid owner = pg::role_oid(declarer.get(job::owner));
    const Arguments arguments(fcinfo);
    runs::StepDeclaration step{checked_name(arguments["name"]), checked_after(arguments["after"]),
                               arguments["always"].find<bool>().value_or(false), std::nullopt};
    Row definition = defaults_from(declarer);
    read_options(arguments, definition, &schedule::after);
    check_options(definition);
    if (arguments["payload"].given.isnull) {
        inherit_payload(definition, declarer);
    }
    step.for_each = check_payloads(arguments, definition, owner);
    engine::with_store([&](Store& store) {
        require_limit(store, definition.find(schedule::limit_name), owner);
        jobs::current::set_may_have_steps(true);
        if (!is_declared_again(store, declarer, step.name)) {
            runs::declare_step(store, declarer, step, definition);
        }
    });
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_set_output) {
    current_job_row("recur.set_output()");
    const Argument output = Arguments(fcinfo)["output"];
    if (output.given.isnull) {
        output.refuse_null();
    }
    jobs::current::set_output(DatumGetJsonbP(*checked_jsonb(output)));
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_give_up) {
    const auto error = Arguments(fcinfo)["error"].find<std::string_view>();
    ereport(ERROR, errcode(jobs::kGaveUp),
            errmsg("%s", pg::c_string(error.value_or("the job gave up"))));
}

}  // namespace recur::api
