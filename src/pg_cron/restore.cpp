#include "pg_cron/restore.h"

#include "claim/restore_lock.h"
#include "engine/engine.h"
#include "job/options.h"
#include "pg/excerpt.h"
#include "pg/role.h"
#include "pg/subtransaction.h"
#include "pg_cron/backlog.h"
#include "pg_cron/timing.h"
#include "pg_cron/work.h"
#include "schedules/definition.h"
#include "upkeep/history.h"

namespace recur::pg_cron::restore {
namespace {

using std::string_view;

// Stands in for text that has no timetable here: the 30th of February.
constexpr string_view kNoDate = "0 0 30 2 *";

// Far beyond use, and leaves the sequences room.
constexpr int64 kHighestId = PG_INT64_MAX / 4;

bool had_id(const Row& schedule, int64 jobid) {
    const Numeric old_jobid = origin_of(schedule).value_or(Origin{}).old_jobid;
    return old_jobid != nullptr &&
           DatumGetBool(DirectFunctionCall2(numeric_eq, NumericGetDatum(old_jobid),
                                            NumericGetDatum(int64_to_numeric(jobid))));
}

// History outlives its schedule, and must not pass to another role.
bool is_free_for(Store& store, int64 id, Datum owner) {
    return id > 0 && id <= kHighestId && !jobs::find_schedule(store, id) &&
           !store.first(job::turns, {equal(job::schedule_id, id)}) &&
           std::all_of(upkeep::kHistories.begin(), upkeep::kHistories.end(),
                       [&](const upkeep::History* each) {
                           const auto row =
                               store.first(each->by_schedule, {equal(each->schedule_id, id)});
                           return !row || pg::compare_roles(row->get(each->owner), owner) == 0;
                       });
}

struct Translation {
    string_view cron;
    const char* problem = nullptr;
};

Translation try_to_translate(string_view schedule) {
    string_view cron;
    ErrorData* error = pg::error_of([&] { cron = translated(schedule); });
    if (error != nullptr && error->sqlerrcode != ERRCODE_INVALID_PARAMETER_VALUE) {
        ReThrowError(error);
    }
    return error != nullptr ? Translation{kNoDate, error->message} : Translation{cron};
}

// The schedule that an import has made of the job, or that has its name.
std::optional<Row> find_twin(Store& store, int64 jobid, const Request& job, Datum owner) {
    return find_first(store, [&](const Row& each) {
        const auto origin = pg::compare_roles(each.get(schedule::owner), owner) == 0
                                ? origin_of(each)
                                : std::nullopt;
        return origin && origin->jobname == job.jobname && (job.jobname || had_id(each, jobid));
    });
}

// Nothing if another transaction has taken the schedule's name meanwhile.
std::optional<int64> try_to_add(Store& store, const ViewRow& row, const Translation& timing) {
    const auto jobid = row.column("jobid", INT8OID).get<int64>();
    const Request job = row.request();
    const Datum owner = pg::role_from_name(pg::c_string(row.text("username")));
    const bool is_active = job.active.value_or(true);
    Row wanted = jobs::default_definition();
    wanted.set(schedule::name, free_name(store, job.jobname, row.text("command"), owner));
    if (const auto twin = find_twin(store, jobid, job, owner)) {
        if (job.jobname && !is_loading_dump()) {
            refuse_taken_name(*job.jobname, pg::role_oid(owner));
        }
        ereport(is_active ? WARNING : DEBUG1,
                errmsg("job " INT64_FORMAT " is left out, because schedule \"%s\" is the same job",
                       jobid, pg::c_string(twin->get(schedule::name))));
        return twin->get(schedule::id);
    }
    if (is_free_for(store, jobid, owner)) {
        wanted.set(schedule::id, jobid);
    }
    wanted.set(schedule::owner, owner);
    wanted.set(schedule::max_attempts, 1);
    wanted.set(schedule::command,
               stored_form({row.text("command"), route_to(row.text("database"))}));
    set_timing(store, wanted, nullptr, timing.cron);
    wanted.set(schedule::payload,
               payload_for({job.jobname, job.schedule, wanted.get(schedule::cron), job.nodename,
                            int64_to_numeric(jobid)}));
    if (!create_schedule(store, wanted)) {
        return std::nullopt;
    }

    const int64 id = wanted.get(schedule::id);
    const char* problem =
        is_this_host(row.text("nodename"))
            ? timing.problem
            : psprintf("it is for host \"%s\"", pg::excerpt(row.text("nodename")));
    if (is_active && problem != nullptr) {
        ereport(WARNING, errmsg("job " INT64_FORMAT " is made inactive: %s", id, problem),
                errhint("Mend its row of cron.job, and set active."));
    }
    auto schedule = jobs::find_schedule(store, id);
    if ((!is_active || problem != nullptr) && schedule &&
        store.lock(*schedule, Wait::yes) == Lock::taken) {
        schedules::pause(store, *schedule);
    }
    return id;
}

int64 add_job(const ViewRow& row) {
    const Translation timing = try_to_translate(row.text("schedule"));
    std::optional<int64> id;
    while (!id) {
        CHECK_FOR_INTERRUPTS();
        engine::with_store([&](Store& store) { id = try_to_add(store, row, timing); });
    }
    return *id;
}

// The id of the schedule that a job of pg_cron has become, or would have if it still existed.
int64 find_new_id(Store& store, int64 jobid, Datum owner) {
    const auto same = jobs::find_schedule(store, jobid);
    if (same && (had_id(*same, jobid) || !is_loading_dump())) {
        return jobid;
    }
    if (const auto moved =
            find_first(store, [&](const Row& each) { return had_id(each, jobid); })) {
        return moved->get(schedule::id);
    }
    return is_free_for(store, jobid, owner) ? jobid : store.next_id(table::Table::schedules);
}

// The same, worked out once in a transaction, since a job may have millions of runs.
int64 new_id_of(Store& store, int64 jobid, Datum owner) {
    struct Known {
        int64 jobid;
        int64 id;
    };
    static HTAB* known = nullptr;
    static FullTransactionId known_in = InvalidFullTransactionId;
    if (!FullTransactionIdEquals(known_in, GetTopFullTransactionId())) {
        HASHCTL layout{};
        layout.keysize = sizeof(int64);
        layout.entrysize = sizeof(Known);
        layout.hcxt = TopTransactionContext;
        known = hash_create("pg_recur_cron ids", 1, &layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
        known_in = GetTopFullTransactionId();
    }
    if (const void* entry = hash_search(known, &jobid, HASH_FIND, nullptr)) {
        return static_cast<const Known*>(entry)->id;
    }
    const int64 id = find_new_id(store, jobid, owner);
    static_cast<Known*>(hash_search(known, &jobid, HASH_ENTER, nullptr))->id = id;
    return id;
}

// A job that has ended, and lacks only its ids.
Row finished_job(const ViewRow& row) {
    const auto text = [&](const char* name) {
        return row.column(name, TEXTOID).find<string_view>();
    };
    const auto start = row.column("start_time", TIMESTAMPTZOID).find<WallTime>();
    const auto end = row.column("end_time", TIMESTAMPTZOID).find<WallTime>();
    const WallTime started_at = start.value_or(end.value_or(pg::transaction_start()));
    Row job =
        jobs::job_from(jobs::default_definition(),
                       pg::role_from_name(pg::c_string(text("username").value_or(""))), started_at);
    const Text database = text("database");
    job.set(job::command, stored_form({text("command").value_or(""),
                                       database ? route_to(*database) : std::nullopt}));
    job.set(job::payload, payload_for({}));
    job.set(job::attempt, 1);
    job.set(job::max_attempts, 1);
    job.set(job::started_at, started_at);
    job.set(job::finished_at, end.value_or(started_at));
    if (text("status") == "succeeded") {
        job.set(job::state, name_of(jobs::State::succeeded));
        job.set(job::result, text("return_message"));
    } else {
        job.set(job::state, name_of(jobs::State::failed));
        job.set(job::last_error,
                text("status") == "failed" ? text("return_message") : "server restarted");
    }
    return job;
}

// Past the writer of jobs, because the run is history: nothing may follow from it.
void add_run(const ViewRow& row) {
    const auto runid = row.column("runid", INT8OID).get<int64>();
    const int64 jobid = row.column("jobid", INT8OID).find<int64>().value_or(0);
    Row job = finished_job(row);
    engine::with_store([&](Store& store) {
        const int64 schedule_id = new_id_of(store, jobid, job.get(job::owner));
        const auto schedule = jobs::find_schedule(store, schedule_id);
        job.set(job::schedule_id, schedule_id);
        job.set(job::schedule_name, schedule ? schedule->get(schedule::name)
                                             : psprintf("pg_cron_" INT64_FORMAT, jobid));
        const auto holder = jobs::find_job(store, runid);
        if (holder && same_value(job::schedule_id, *holder, job) &&
            same_value(job::started_at, *holder, job)) {
            return;
        }
        job.set(job::id, holder || runid <= 0 || runid > kHighestId
                             ? store.next_id(table::Table::jobs)
                             : runid);
        store.insert(job);
    });
}

}  // namespace

int64 take_job(const ViewRow& row) {
    if (!is_loading_dump()) {
        return add_job(row);
    }
    claim::begin_restore();
    take_at_commit(row, [](const ViewRow& each) { add_job(each); });
    return row.column("jobid", INT8OID).get<int64>();
}

void take_run(const ViewRow& row) {
    is_loading_dump() ? take_at_commit(row, add_run) : add_run(row);
}

}  // namespace recur::pg_cron::restore
