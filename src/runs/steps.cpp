#include "runs/steps.h"

#include "gates/events.h"
#include "gates/step_gate.h"
#include "ipc/on_commit.h"
#include "job/current.h"
#include "job/options.h"
#include "job/position.h"
#include "job/steps.h"
#include "pg/array.h"

namespace recur::runs {
namespace {

constexpr int kMostSlips = 3;

Keys name_in_run(int64 run_id, std::string_view name) {
    return {equal(step::run_id, run_id), equal(step::name, name)};
}

[[noreturn]] void refuse_unknown_step(Store& store, int64 run_id, std::string_view name) {
    MemoryContext memory = CurrentMemoryContext;
    const char* nearest = nullptr;
    int fewest = std::min(kMostSlips, static_cast<int>(name.size()) / 2) + 1;
    const auto folded = [](std::string_view text) {
        return downcase_identifier(text.data(), static_cast<int>(text.size()), false, false);
    };
    const char* wanted = folded(name);
    store.for_each(step::by_run, {equal(step::run_id, run_id)}, [&](const Row& step) {
        const char* other = folded(step.get(step::name));
        const int slips =
            varstr_levenshtein_less_equal(wanted, static_cast<int>(strlen(wanted)), other,
                                          static_cast<int>(strlen(other)), 1, 1, 1, fewest, true);
        if (slips < fewest) {
            fewest = slips;
            nearest = MemoryContextStrdup(memory, pg::c_string(step.get(step::name)));
        }
        return Next::go_on;
    });
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            errmsg("step \"%s\" does not exist in this run", pg::c_string(name)),
            nearest != nullptr ? errhint("Perhaps you meant \"%s\".", nearest)
                               : errhint("Declare a step before the steps that come after it."));
}

// The step of another job that is still running could yet be dropped, and come back behind this
// one.
void require_step(Store& store, int64 run_id, const Row& declarer, std::string_view name) {
    const auto step = store.first(step::by_run, name_in_run(run_id, name));
    if (!step) {
        refuse_unknown_step(store, run_id, name);
    }
    const int64 other_id = step->get(step::declared_by);
    const auto other = other_id != declarer.get(job::id) && !step->get(step::released)
                           ? find_job(store, other_id)
                           : std::nullopt;
    if (other && !is_finished(*other)) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("step \"%s\" is not part of this run yet", pg::c_string(name)),
                errhint("It comes from job " INT64_FORMAT ", which has not succeeded.", other_id));
    }
}

// Returns the new step's ordinal. Steps that siblings are adding just now count too.
int32 require_room(Store& store, int64 run_id, int new_jobs) {
    int steps = 1;
    int64 jobs = 1 + int64{new_jobs};
    int32 highest = 0;
    store.for_each(
        step::by_run, {equal(step::run_id, run_id)},
        [&](const Row& step) {
            if (step.presence != Presence::leaving) {
                steps++;
                jobs += step.get(step::jobs);
            }
            highest = std::max(highest, step.get(step::ordinal));
            return Next::go_on;
        },
        table::kWithUncommitted);
    if (steps > kMostSteps || jobs > kMostJobsInRun) {
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a run holds at most %d steps and %d jobs", kMostSteps, kMostJobsInRun),
                errhint("Give each job more to do, or use recur.enqueue() for work that nothing "
                        "waits for."));
    }
    return highest + 1;
}

// An `always` step that runs again declares the same steps again, and they have had their turn.
bool is_from_earlier_success(Store& store, int64 run_id, const Row& declarer,
                             std::string_view name) {
    const auto step = store.first(step::by_run, name_in_run(run_id, name));
    const auto own = declarer.has(job::step)
                         ? store.first(step::by_run, name_in_run(run_id, declarer.get(job::step)))
                         : std::nullopt;
    return step && own && own->get(step::always) &&
           step->get(step::declared_by) == declarer.get(job::id) &&
           step->get(step::declared_in) < declarer.get(job::attempt);
}

// `keys` are a run's, or a step's.
void erase_jobs(Store& store, const Keys& keys) {
    const auto erase_one = [&](const Row& job) {
        if (is_in_executor(job)) {
            ipc::on_commit::interrupt_job(attempt_of(job));
        }
        erase_job(store, job);
    };
    for (const table::Index* index : {&job::step_unfinished, &job::step_finished}) {
        change_jobs(
            store, *index, keys, Wait::yes, [](const Row&) { return true; }, erase_one);
    }
}

// For a job that has committed by itself, and is to start again from the top.
void drop_steps_since(Store& store, const Row& job, int32 first_attempt) {
    store.for_each(step::by_declarer, {same_as(step::declared_by, job, job::id)}, [&](Row& step) {
        if (step.get(step::declared_in) >= first_attempt &&
            store.lock(step, Wait::yes) == Lock::taken) {
            erase_jobs(store, step_of(step));
            store.remove(step);
        }
        return Next::go_on;
    });
}

// A batch handler cannot declare any.
bool may_have_steps(const Change& change) {
    const Row& job = change.job;
    const bool has_run_only_in_batch = current::is_batch() && is_in_executor(change.before) &&
                                       is(job, State::succeeded) && job.get(job::attempt) == 1 &&
                                       job.get(job::extra_attempts) == 0;
    return !has_run_only_in_batch && current::may_have_steps(job.get(job::id));
}

class DeclaredSteps : public Watcher {
public:
    constexpr DeclaredSteps() : Watcher("", Subject::nothing) {}

    void amend(Store& store, const Change& change, Row& job) const override {
        // Those of an `always` step that runs again have had their turn, and stay.
        if (change.effects.start_afresh && !job.has(job::run_id)) {
            drop_steps_since(store, job, 0);
        } else if (change.effects.drop_steps) {
            if (const auto first_attempt = position::first_attempt_to_undo(store, change.before)) {
                drop_steps_since(store, change.before, *first_attempt);
            }
        }
        if (job.has(job::run_id) || !(change.effects.enter_gates || change.effects.leave_gates)) {
            return;
        }
        if (is_finished(job) && job.has(job::started_at) && may_have_steps(change) &&
            has_declared_steps(store, job)) {
            // One that is marked done has not got its schedule's turn.
            if (!is_finished(change.before) || !job.has(job::schedule_id) ||
                !advance_run(job, RunEvent::resume_in_turn)) {
                advance_run(job, RunEvent::open);
            }
        } else if (job.has(job::run_state)) {
            advance_run(job, RunEvent::withdraw);
        }
    }
};

constexpr DeclaredSteps kInstance;

}  // namespace

const Watcher& kDeclaredSteps = kInstance;

void declare_step(Store& store, const Row& declarer, const StepDeclaration& declared,
                  const Row& definition) {
    const int64 run_id = declarer.find(job::run_id).value_or(declarer.get(job::id));
    if (is_from_earlier_success(store, run_id, declarer, declared.name)) {
        return;
    }
    pg::for_each_element(declared.after, [&](NullableDatum name) {
        require_step(store, run_id, declarer, pg::text_view(name.value));
    });
    const int count = declared.for_each ? pg::count_elements(*declared.for_each) : 1;

    Row step(Table::steps);
    step.set(step::run_id, run_id);
    step.set(step::name, declared.name);
    step.set(step::after, declared.after);
    step.set(step::always, declared.always);
    step.set(step::state, name_of(State::pending));
    step.set(step::jobs, count);
    step.set(step::ordinal, require_room(store, run_id, count));
    step.copy(step::declared_by, declarer, job::id);
    step.copy(step::declared_in, declarer, job::attempt);
    step.set(step::released, false);
    step.set(step::repeating, false);
    step.set(step::is_over, false);
    step.set(step::is_broken, false);
    step.set(step::awaits, kDeclarer);
    while (!store.insert_unless_taken(step, step::by_run, name_in_run(run_id, declared.name))) {
        if (store.first(step::by_run, name_in_run(run_id, declared.name))) {
            ereport(
                ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("step \"%s\" already exists in this run", pg::c_string(declared.name)),
                errhint("Give each step its own name. For many jobs of one kind, use for_each."));
        }
    }

    Row model = job_from(definition, declarer.get(job::owner), pg::now());
    for (const table::AnyColumn& column :
         table::columns(job::schedule_id, job::schedule_name, job::scheduled_for, job::day,
                        job::period_start, job::period_end, job::handles_failure)) {
        model.copy(column, declarer, column);
    }
    model.set(job::run_id, run_id);
    model.set(job::step, declared.name);
    const auto insert_with = [&](NullableDatum payload) {
        Row job = model;
        job.set_datum(job::payload, payload);
        insert_job(store, job, kStep);
    };
    if (declared.for_each) {
        pg::for_each_element(*declared.for_each, insert_with);
    } else {
        insert_with(model.datum(job::payload));
    }
}

void erase(Store& store, const Row& job) {
    if (job.has(job::run_state) || (!is_finished(job) && !job.has(job::run_id))) {
        erase_jobs(store, {same_as(job::run_id, job, job::id)});
        store.remove_all(step::by_run, steps_of(job));
    }
    erase_job(store, job);
}

int count_step_jobs(Store& store, const Row& row) {
    int count = 0;
    if (row.table == Table::jobs && row.has(job::run_state)) {
        store.for_each(step::by_run, {same_as(step::run_id, row, job::id)}, [&](const Row& step) {
            count += step.get(step::jobs);
            return Next::go_on;
        });
    }
    return count;
}

}  // namespace recur::runs
