#include "pg_cron/entry.h"

#include "api/caller.h"
#include "engine/engine.h"
#include "job/options.h"
#include "pg/role.h"
#include "pg_cron/lookup.h"
#include "pg_cron/timing.h"
#include "pg_cron/work.h"
#include "runs/steps.h"
#include "schedules/definition.h"

namespace recur::pg_cron {
namespace {

bool is_callers(Datum owner) { return pg::role_oid(owner) == GetUserId() || superuser(); }

bool is_callers_entry(const Row& schedule) {
    return is_callers(schedule.get(schedule::owner)) && origin_of(schedule);
}

// The migration that made a job without a name may run again after the import. That one call means
// the imported job; any later one adds a job, as in pg_cron.
std::optional<Row> lock_imported_twin(Store& store, Oid owner, const Request& request) {
    return lock_first(store, [&](const Row& each) {
        const auto origin = owner_of(each) == owner ? origin_of(each) : std::nullopt;
        return origin && origin->old_jobid != nullptr && !origin->jobname &&
               origin->schedule == request.schedule &&
               each.find(schedule::command) == request.command;
    });
}

// The schedule first, which is all that pg_cron checks.
void prepare(Request& request) {
    request.cron = request.schedule ? Text(translated(*request.schedule)) : std::nullopt;
    check_values(request);
}

Text jobname_after(const Request& request, const Origin& origin) {
    return request.jobname || request.drops_jobname ? request.jobname : origin.jobname;
}

Work work_after(const Request& request, const Row* existing) {
    Work work = existing != nullptr ? read_work(existing->get(schedule::command)) : Work{};
    work.command = request.command.value_or(work.command);
    work.route = request.database ? route_to(*request.database) : work.route;
    return work;
}

// Sets all that a request says but the owner, the schedule's own name and whether it is paused.
void define(Store& store, Row& wanted, const Row* existing, const Request& request) {
    Origin origin = existing != nullptr ? origin_of(*existing).value_or(Origin{}) : Origin{};
    origin.jobname = jobname_after(request, origin);
    origin.nodename = request.nodename ? request.nodename : origin.nodename;
    if (request.command || request.database) {
        const Work work = work_after(request, existing);
        wanted.set(schedule::command, stored_form(work));
        if (work.route) {
            wanted.set(schedule::max_attempts, 1);
        }
    }
    if (request.command) {
        // recur.alter_schedule() may have left one with the previous command.
        wanted.set(schedule::search_path, std::nullopt);
    }
    if (request.command && request.schedule) {
        origin.old_jobid = nullptr;
    }
    if (request.cron) {
        set_timing(store, wanted, existing, *request.cron);
        origin.schedule = request.schedule;
        origin.cron = wanted.get(schedule::cron);
    }
    wanted.set(schedule::payload, payload_for(origin));
}

void redefine(Store& store, Row& schedule, const Row& wanted) {
    const bool is_retimed = !same_value(schedule::cron, schedule, wanted);
    if (is_retimed) {
        await_next_start(schedule, wanted);
    }
    if (!schedules::is_defined_as(schedule, wanted)) {
        schedules::redefine(store, schedule, wanted);
    }
    if (is_retimed) {
        warn_about_timing(store, schedule);
    }
}

// A restore takes in, as inactive, jobs that cannot run here.
void require_runnable(const Row& schedule) {
    const Origin origin = origin_of(schedule).value_or(Origin{});
    require_this_host(origin.nodename);
    if (origin.schedule && origin.cron == schedule.get(schedule::cron)) {
        translated(*origin.schedule);
    }
}

void set_active(Store& store, int64 id, bool active) {
    auto schedule = jobs::find_schedule(store, id);
    if (schedule && schedule->get(schedule::paused) == active &&
        store.lock(*schedule, Wait::yes) == Lock::taken) {
        require_execute(active ? "resume" : "pause");
        if (active) {
            require_runnable(*schedule);
        }
        (active ? schedules::resume : schedules::pause)(store, *schedule);
    }
}

// Nothing if another transaction has taken the schedule's name meanwhile.
std::optional<int64> try_to_add(Store& store, const Request& request, Oid owner, IfNamed if_named) {
    // The name is chosen before the search. A namesake that another transaction is adding is then
    // either found, or in the way of this name.
    Row wanted = jobs::default_definition();
    wanted.set(schedule::name, free_name(store, request.jobname, request.command.value_or(""),
                                         pg::role_datum(owner)));
    auto existing = request.jobname ? lock_named(store, owner, *request.jobname)
                                    : lock_imported_twin(store, owner, request);
    if (existing) {
        if (request.jobname && if_named == IfNamed::refuse && origin_of(*existing)) {
            refuse_taken_name(*request.jobname, owner);
        }
        // As in pg_cron, this does not change whether it is active.
        wanted = *existing;
        define(store, wanted, &*existing, request);
        redefine(store, *existing, wanted);
        return existing->get(schedule::id);
    }
    wanted.set(schedule::owner, pg::role_datum(owner));
    wanted.set(schedule::max_attempts, 1);
    define(store, wanted, nullptr, request);
    if (!create_schedule(store, wanted)) {
        return std::nullopt;
    }
    warn_about_timing(store, wanted);
    set_active(store, wanted.get(schedule::id), request.active.value_or(true));
    return wanted.get(schedule::id);
}

void change(Store& store, Row& schedule, const Request& request) {
    const Origin origin = origin_of(schedule).value_or(Origin{});
    if (!request.jobname && !request.drops_jobname && !request.schedule && !request.command &&
        !request.database && !request.username && !request.nodename) {
        return;
    }
    require_execute("alter_schedule");
    Row wanted = schedule;
    if (request.username) {
        wanted.set(schedule::owner, pg::role_datum(checked_owner(request)));
    }
    const Oid owner = owner_of(wanted);
    const auto route = work_after(request, &schedule).route;
    if (route && (request.database || request.username)) {
        checked_database(route->database, owner);
    }
    const Text jobname = jobname_after(request, origin);
    if (jobname && OidIsValid(owner) &&
        (jobname != origin.jobname || owner != owner_of(schedule))) {
        const auto namesake = lock_named(store, owner, *jobname);
        if (namesake && !same_value(schedule::id, *namesake, schedule)) {
            refuse_taken_name(*jobname, owner);
        }
        if (jobname != origin.jobname && jobname != schedule.get(schedule::name)) {
            wanted.set(schedule::name, free_name(store, jobname, schedule.get(schedule::command),
                                                 wanted.get(schedule::owner)));
        }
    }
    define(store, wanted, &schedule, request);
    redefine(store, schedule, wanted);
}

}  // namespace

int64 add_entry(Request request, IfNamed if_named) {
    Assert(request.schedule && request.command);
    require_execute("schedule");
    prepare(request);
    const Oid owner = checked_owner(request);
    request.database = request.database.value_or(get_database_name(MyDatabaseId));
    checked_database(*request.database, owner);
    std::optional<int64> id;
    while (!id) {
        CHECK_FOR_INTERRUPTS();
        engine::with_store([&](Store& store) { id = try_to_add(store, request, owner, if_named); });
    }
    api::warn_if_not_preloaded();
    return *id;
}

bool change_entry(int64 id, Request request) {
    prepare(request);
    bool found = false;
    engine::with_store([&](Store& store) {
        auto schedule = jobs::find_schedule(store, id);
        found = schedule && lock_if(store, *schedule, is_callers_entry);
        if (found) {
            change(store, *schedule, request);
            if (request.active) {
                set_active(store, id, *request.active);
            }
        }
    });
    return found;
}

bool remove_entry(int64 id) {
    require_execute("unschedule");
    bool found = false;
    engine::with_store([&](Store& store) {
        auto schedule = jobs::find_schedule(store, id);
        if (schedule && origin_of(*schedule) && !is_callers_entry(*schedule)) {
            ereport(
                ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for table job"),
                errhint("The job belongs to another role. Call as that role or as a superuser."));
        }
        found = schedule && lock_if(store, *schedule, is_callers_entry);
        if (found) {
            schedules::unschedule(store, *schedule);
        }
    });
    return found;
}

bool remove_entry(std::string_view jobname) {
    require_execute("unschedule");
    bool found = false;
    engine::with_store([&](Store& store) {
        auto schedule = lock_named(store, GetUserId(), jobname);
        // One that has no origin and retries was not imported, and is none of pg_cron's business.
        found = schedule && (origin_of(*schedule) || schedule->get(schedule::max_attempts) == 1);
        if (found) {
            schedules::unschedule(store, *schedule);
        }
    });
    return found;
}

int64 remove_all_entries() {
    int64 count = 0;
    engine::with_store_if_installed([&](Store& store) {
        store.for_each(schedule::by_id, {}, [&](Row& schedule) {
            if (lock_if(store, schedule,
                        [](const Row& each) { return origin_of(each).has_value(); })) {
                schedules::unschedule(store, schedule);
                count++;
            }
            return Next::go_on;
        });
    });
    return count;
}

bool remove_run(int64 id) {
    const auto is_removable = [](const Row& job) {
        return is_callers(job.get(job::owner)) && jobs::is_finished(job) &&
               !jobs::has_open_run(job) && job.has(job::schedule_id) && !job.has(job::run_id) &&
               origin_of(job);
    };
    bool found = false;
    engine::with_store([&](Store& store) {
        auto job = jobs::find_job(store, id);
        found = job && jobs::lock_job_if(store, *job, Wait::yes, is_removable) == Lock::taken;
        if (found) {
            runs::erase(store, *job);
        }
    });
    return found;
}

}  // namespace recur::pg_cron
