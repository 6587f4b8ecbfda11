#include "jobs/options.h"

namespace recur::jobs {
namespace {

void copy_options(Row& job, const Row& definition) {
    for (const Option& option : kOptions) {
        if (option.job_column != nullptr) {
            job.copy(*option.job_column, definition, *option.column);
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

Row job_from(const Row& definition, Datum owner, WallTime run_at) {
    Row job = new_job(owner, run_at);
    copy_options(job, definition);
    return job;
}

Row job_for(const Row& schedule, WallTime occurrence, bool manual) {
    Row job = job_from(schedule, schedule.get(schedule::owner), occurrence);
    job.copy(job::schedule_id, schedule, schedule::id);
    job.set(job::manual, manual);
    job.set(job::run_at, add(occurrence, manual ? 0s : spread_offset(schedule)));
    adopt_definition(job, schedule);
    return job;
}

void adopt_definition(Row& job, const Row& schedule) {
    Assert(is_pending(job) && !job.has(job::run_id));
    const int32 promised = job.get(job::max_attempts);
    // Together, so that one role's command never runs with another's rights.
    job.copy(job::owner, schedule, schedule::owner);
    job.copy(job::schedule_name, schedule, schedule::name);
    copy_options(job, schedule);

    // retry() has promised exactly one more attempt, and a pending job always has one left.
    const bool urgent = job.get(job::urgent);
    const bool just_triggered =
        job.get(job::manual) && job.get(job::run_at) == job.get(job::scheduled_for);
    const int64 defined =
        int64{schedule.get(schedule::max_attempts)} + job.get(job::extra_attempts);
    job.set(job::max_attempts,
            urgent && !just_triggered
                ? promised
                : static_cast<int32>(std::min<int64>(
                      std::max<int64>(defined, int64{job.get(job::attempt)} + 1), PG_INT32_MAX)));

    job.set(job::expires_at, std::nullopt);
    if (schedule.has(schedule::expires_after) && !ignores_pause(job) && !job.has(job::started_at)) {
        job.set(job::expires_at, add(add(job.get(job::scheduled_for), spread_offset(schedule)),
                                     pg::duration_of(schedule.get(schedule::expires_after))));
    }
}

Duration spread_offset(const Row& schedule) {
    const auto spread = schedule.find(schedule::spread);
    const int64 choices = spread ? pg::duration_of(*spread).count() - 1 : 0;
    if (choices <= 0) {
        return 0s;
    }
    // Hash partitions depend on this function, so it stays the same from release to release.
    const std::string_view name = schedule.get(schedule::name);
    const uint64 hash = hash_bytes_extended(reinterpret_cast<const unsigned char*>(name.data()),
                                            static_cast<int>(name.size()), 0);
    return Duration{1 + static_cast<int64>(hash % choices)};
}

}  // namespace recur::jobs
