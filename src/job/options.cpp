#include "job/options.h"

namespace recur::jobs {

namespace {

template <typename Visit>
void for_each_copied(Visit visit) {
    for (const Option& option : kOptions) {
        if (option.job_column != nullptr && option.job_column != &job::max_attempts) {
            visit(option);
        }
    }
}

}  // namespace

NullableDatum default_of(const Option& option) {
    static std::array<std::optional<NullableDatum>, kOptions.size()> parsed;
    auto& value = parsed[&option - kOptions.data()];
    if (!value) {
        MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
        value = table::parse_value(*option.column, option.fallback);
        MemoryContextSwitchTo(caller);
    }
    return *value;
}

Row default_definition() {
    Row definition(Table::schedules);
    for (const Option& option : kOptions) {
        definition.set_datum(*option.column, default_of(option));
    }
    return definition;
}

void copy_options(Row& job, const Row& definition) {
    for_each_copied(
        [&](const Option& option) { job.copy(*option.job_column, definition, *option.column); });
}

void copy_work(Row& job, const Row& other) {
    for_each_copied(
        [&](const Option& option) { job.copy(*option.job_column, other, *option.job_column); });
    job.copy(job::handles_failure, other, job::handles_failure);
}

Row job_from(const Row& definition, Datum owner, WallTime run_at) {
    Row job = new_job(owner, run_at);
    copy_options(job, definition);
    job.copy(job::max_attempts, definition, schedule::max_attempts);
    return job;
}

}  // namespace recur::jobs
