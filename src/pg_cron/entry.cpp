#include "pg_cron/entry.h"

#include "api/caller.h"
#include "engine/engine.h"
#include "gates/events.h"
#include "job/options.h"
#include "pg/excerpt.h"
#include "pg/role.h"
#include "runs/steps.h"
#include "schedules/definition.h"

namespace recur::pg_cron {

using gates::Store;
using jobs::Lock;
using jobs::Next;
using jobs::Row;
using jobs::Wait;

namespace {

// Leaves room for a role's name and a number within a schedule's 255 bytes.
constexpr int kLongestStem = 160;

Oid owner_of(const Row& schedule) { return pg::role_oid(schedule.get(schedule::owner)); }

bool is_callers(Datum owner) { return pg::role_oid(owner) == GetUserId() || superuser(); }

bool is_callers_entry(const Row& schedule) {
    return is_callers(schedule.get(schedule::owner)) && origin_of(schedule);
}

// Tests before it locks, so that nobody can wait on or block another's row, and again after.
template <typename Test>
bool lock_if(Store& store, Row& schedule, Test is_wanted) {
    if (!is_wanted(schedule) || store.lock(schedule, Wait::yes) != Lock::taken) {
        return false;
    }
    store.detoast(schedule);
    return is_wanted(schedule);
}

template <typename Test>
std::optional<Row> lock_first(Store& store, Test is_wanted) {
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        std::optional<int64> id;
        store.for_each(schedule::by_id, {}, [&](const Row& each) {
            id = is_wanted(each) ? each.find(schedule::id) : std::nullopt;
            return id ? Next::stop : Next::go_on;
        });
        if (!id) {
            return std::nullopt;
        }
        auto schedule = jobs::find_schedule(store, *id);
        if (schedule && lock_if(store, *schedule, is_wanted)) {
            return schedule;
        }
    }
}

const char* with_owner(std::string_view name, Oid owner) {
    return psprintf("%s (%s)", pg::c_string(name), GetUserNameFromId(owner, false));
}

// The owner's entry of that name. Failing that, its command that has the name which an import gives
// and no payload: version 0.1.0 recorded no origin, and recur.schedule() drops one.
std::optional<Row> lock_named(Store& store, Oid owner, std::string_view jobname) {
    const auto is_entry = [&](const Row& each) {
        return owner_of(each) == owner && origin_of(each).value_or(Origin{}).jobname == jobname;
    };
    // The usual case needs no scan.
    auto schedule = schedules::find_schedule(store, jobname);
    if ((schedule && lock_if(store, *schedule, is_entry)) ||
        (schedule = lock_first(store, is_entry))) {
        return schedule;
    }
    const Row plain = jobs::default_definition();
    for (const std::string_view name : {jobname, std::string_view(with_owner(jobname, owner))}) {
        schedule = schedules::find_schedule(store, name);
        if (schedule && lock_if(store, *schedule, [&](const Row& each) {
                return owner_of(each) == owner && each.get(schedule::name) == name &&
                       (is_entry(each) || (each.has(schedule::command) &&
                                           same_value(schedule::payload, each, plain)));
            })) {
            return schedule;
        }
    }
    return std::nullopt;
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

std::string_view name_stem(const Text& jobname, std::string_view command) {
    if (!jobname || jobname->find_first_not_of(" \t\r\n") == std::string_view::npos) {
        return psprintf("pg_cron_%08x",
                        hash_bytes(reinterpret_cast<const unsigned char*>(command.data()),
                                   static_cast<int>(command.size())));
    }
    const int size = static_cast<int>(jobname->size());
    return {jobname->data(),
            static_cast<size_t>(pg_mbcliplen(jobname->data(), size, kLongestStem))};
}

// "report", or else "report (bob)", "report (bob) 2", and so on.
std::string_view free_name(Store& store, std::string_view stem, Oid owner) {
    std::string_view name = stem;
    for (int i = 1; schedules::find_schedule(store, name); i++) {
        CHECK_FOR_INTERRUPTS();
        name = i == 1 ? with_owner(stem, owner) : psprintf("%s %d", with_owner(stem, owner), i);
    }
    return name;
}

[[noreturn]] void refuse_taken_name(std::string_view jobname, Oid owner) {
    ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
            errmsg("role \"%s\" already has a job \"%s\"", GetUserNameFromId(owner, false),
                   pg::excerpt(jobname)),
            errhint("Choose another name, or change that job with cron.schedule()."));
}

Text jobname_after(const Request& request, const Origin& origin) {
    return request.jobname || request.drops_jobname ? request.jobname : origin.jobname;
}

// Sets all that a request says but the owner, the schedule's own name and whether it is paused.
void define(Store& store, Row& wanted, const Row* existing, const Request& request) {
    Origin origin = existing != nullptr ? origin_of(*existing).value_or(Origin{}) : Origin{};
    origin.jobname = jobname_after(request, origin);
    origin.nodename = request.nodename ? request.nodename : origin.nodename;
    if (request.command) {
        wanted.set(schedule::command, request.command);
    }
    if (request.command && request.schedule) {
        origin.old_jobid = nullptr;
    }
    if (request.schedule) {
        wanted.set(schedule::cron, translated(*request.schedule));
        wanted.set(schedule::time_zone, time_zone());
        schedules::check_timing(store, wanted, existing);
        origin.schedule = request.schedule;
        origin.cron = wanted.get(schedule::cron);
    }
    wanted.set(schedule::payload, payload_for(origin));
}

void redefine(Store& store, Row& schedule, const Row& wanted) {
    const bool is_retimed = !same_value(schedule::cron, schedule, wanted);
    if (!schedules::is_defined_as(schedule, wanted)) {
        schedules::redefine(store, schedule, wanted);
    }
    if (is_retimed) {
        schedules::warn_about_timing(store, schedule);
    }
}

void set_active(Store& store, int64 id, bool active) {
    auto schedule = jobs::find_schedule(store, id);
    if (schedule && schedule->get(schedule::paused) == active &&
        store.lock(*schedule, Wait::yes) == Lock::taken) {
        require_execute(active ? "resume" : "pause");
        (active ? schedules::resume : schedules::pause)(store, *schedule);
    }
}

// Nothing if another transaction has taken the schedule's name meanwhile.
std::optional<int64> try_to_add(Store& store, const Request& request, Oid owner, IfNamed if_named) {
    // The name is chosen before the search. A namesake that another transaction is adding is then
    // either found, or in the way of this name.
    Row wanted = jobs::default_definition();
    wanted.set(schedule::name,
               free_name(store, name_stem(request.jobname, request.command.value_or("")), owner));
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
    if (!schedules::create(store, wanted)) {
        return std::nullopt;
    }
    schedules::warn_about_timing(store, wanted);
    set_active(store, wanted.get(schedule::id), request.active.value_or(true));
    return wanted.get(schedule::id);
}

[[noreturn]] void refuse_move(const Row& schedule, const Origin& origin, Request job) {
    job.jobname = jobname_after(job, origin);
    job.schedule = job.schedule ? job.schedule : origin.schedule;
    job.command = job.command.value_or(schedule.get(schedule::command));
    job.username = job.username.value_or(pg::role_name(schedule.get(schedule::owner)));
    job.active = job.active.value_or(!schedule.get(schedule::paused));
    refuse_other_database(job);
}

void change(Store& store, Row& schedule, const Request& request) {
    const Origin origin = origin_of(schedule).value_or(Origin{});
    if (is_for_another_database(request)) {
        refuse_move(schedule, origin, request);
    }
    if (!request.jobname && !request.drops_jobname && !request.schedule && !request.command &&
        !request.username && !request.nodename) {
        return;
    }
    require_execute("alter_schedule");
    Row wanted = schedule;
    if (request.username) {
        wanted.set(schedule::owner, pg::role_datum(checked_owner(request)));
    }
    const Oid owner = owner_of(wanted);
    const Text jobname = jobname_after(request, origin);
    if (jobname && OidIsValid(owner) &&
        (jobname != origin.jobname || owner != owner_of(schedule))) {
        const auto namesake = lock_named(store, owner, *jobname);
        if (namesake && !same_value(schedule::id, *namesake, schedule)) {
            refuse_taken_name(*jobname, owner);
        }
        if (jobname != origin.jobname && jobname != schedule.get(schedule::name)) {
            wanted.set(
                schedule::name,
                free_name(store, name_stem(jobname, schedule.get(schedule::command)), owner));
        }
    }
    define(store, wanted, &schedule, request);
    redefine(store, schedule, wanted);
}

}  // namespace

int64 add_entry(const Request& request, IfNamed if_named) {
    Assert(request.schedule && request.command);
    require_execute("schedule");
    check_values(request);
    if (is_for_another_database(request)) {
        refuse_other_database(request);
    }
    const Oid owner = checked_owner(request);
    std::optional<int64> id;
    while (!id) {
        CHECK_FOR_INTERRUPTS();
        engine::with_store([&](Store& store) { id = try_to_add(store, request, owner, if_named); });
    }
    api::warn_if_not_preloaded();
    return *id;
}

bool change_entry(int64 id, const Request& request) {
    check_values(request);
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
