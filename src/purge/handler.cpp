// recur.purge. It is a handler like a user's, and knows its job only through the public SQL.
//
// Each attempt is one *slice*: a transaction that deletes for a quarter of a second, leaves its
// position in the job's output, and snoozes.
//
// An UPDATE can move an old row to where a pass has already been. So passes follow each other until
// one finds nothing, and only that makes the purge `finished`. Later passes also come back to the
// rows that were locked or refused.
#include "pg/json.h"
#include "purge/pass.h"

namespace recur::purge {
namespace {

constexpr Duration kSliceTime = 250ms;

// Past 64 subtransactions, every snapshot in the server gets slower.
constexpr int kMostBatchesInSlice = 48;

constexpr int kMostPasses = 4;

// Rows that refer to each other go a layer in each pass.
constexpr int kMostPassesWithRefusals = 20;

constexpr const char* kLockPause = "1 second";

struct Progress : Position {
    int64 order = 0;  // the payload's hash, since a position means nothing in another table
    int64 started_at = 0;
    int64 passes = 0;
    int64 deleted_before = 0;  // this pass
};

constexpr std::array<std::pair<const char*, int64 Progress::*>, 16> kStored{
    {{"by_value", &Progress::by_value},
     {"value", &Progress::value},
     {"place", &Progress::place},
     {"end_place", &Progress::end_place},
     {"batch_rows", &Progress::batch_rows},
     {"batch_blocks", &Progress::batch_blocks},
     {"stride", &Progress::stride},
     {"deleted", &Progress::deleted},
     {"locked", &Progress::locked},
     {"refused", &Progress::refused},
     {"spared", &Progress::spared},
     {"insists", &Progress::insists},
     {"order", &Progress::order},
     {"started_at", &Progress::started_at},
     {"passes", &Progress::passes},
     {"deleted_before", &Progress::deleted_before}}};

struct Job {
    WallTime scheduled_for;
    const char* zone;  // its schedule's, or null
    Progress progress;
};

// Two purges would share one position.
void require_first_call(int64 job_id, TimestampTz attempt_start) {
    static std::pair<int64, TimestampTz> last;
    if (std::exchange(last, {job_id, attempt_start}) == std::pair(job_id, attempt_start)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("a job can call recur.purge() only once"),
                errhint("Give each table a step, with handler => 'recur.purge'."));
    }
}

void read_progress(Jsonb* stored, Progress& progress) {
    for (const auto& [name, field] : kStored) {
        JsonbValue value;
        if (JB_ROOT_IS_OBJECT(stored) &&
            getKeyJsonValueFromContainer(&stored->root, name, static_cast<int>(strlen(name)),
                                         &value) != nullptr &&
            value.type == jbvNumeric) {
            progress.*field = DatumGetInt64(
                DirectFunctionCall1(numeric_int8, NumericGetDatum(value.val.numeric)));
        }
    }
}

Job current_job() {
    const pg::Rows rows = pg::with_settings({{"search_path", "pg_catalog, pg_temp"}}, [] {
        return pg::query(
            "SELECT j.id, j.started_at, j.scheduled_for, j.output -> 'position', "
            // occurrence() also knows the zone of a schedule that has been removed meanwhile.
            "  CASE WHEN j.period_end IS NOT NULL THEN (recur.occurrence()).time_zone "
            "       ELSE (SELECT time_zone FROM recur.schedules WHERE id = j.schedule_id) END, "
            "  least(j.started_at, "
            "        (SELECT min(started_at) FROM recur.job_errors WHERE job_id = j.id)) "
            "FROM recur.current_job() j");
    });
    if (!rows.value(0)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("recur.purge() can only be called inside a job"),
                errhint("Use recur.enqueue(handler => 'recur.purge', payload => ...)."));
    }
    require_first_call(*rows.integer(0), DatumGetTimestampTz(*rows.value(1)));
    const auto zone = rows.value(4);
    Job job{pg::wall_time(DatumGetTimestampTz(*rows.value(2))),
            zone ? TextDatumGetCString(*zone) : nullptr,
            {}};
    job.progress.started_at = DatumGetTimestampTz(*rows.value(5));
    if (const auto stored = rows.value(3)) {
        read_progress(DatumGetJsonbP(*stored), job.progress);
    }
    return job;
}

// How a slice ends.
struct Ending {
    const char* snooze;  // null if the job ends too
    bool is_finished = false;
};

constexpr Ending kGoOn{"0"};
constexpr Ending kWaitForLocks{kLockPause};
constexpr Ending kStop{nullptr};
constexpr Ending kFinished{nullptr, true};

void report(const Progress& progress, const Ending& ending) {
    const Datum deleted = Int64GetDatum(progress.deleted_before + progress.deleted);
    pg::JsonObject output;
    output.add("deleted", INT8OID, {deleted, false})
        .add("finished", BOOLOID, {BoolGetDatum(ending.is_finished), false});
    if (ending.snooze != nullptr) {
        pg::JsonObject position;
        for (const auto& [name, field] : kStored) {
            position.add(name, INT8OID, {Int64GetDatum(progress.*field), false});
        }
        output.add("position", JSONBOID, {position.build(), false});
        pg::query("SELECT recur.snooze($1::pg_catalog.interval)",
                  {{TEXTOID, pg::text_datum(ending.snooze)}});
    }
    pg::query("SELECT recur.set_output($1), recur.progress($2)",
              {{JSONBOID, output.build()}, {INT8OID, deleted}});
}

// Nothing if the next pass can begin in this slice.
std::optional<Ending> end_pass(Pass& pass, Progress& progress) {
    const Position met = progress;
    if (met.deleted + met.locked + met.refused + met.spared == 0) {
        return kFinished;
    }
    if (met.refused == 0 && (progress.passes >= kMostPasses || met.deleted + met.locked == 0)) {
        if (met.locked + met.spared > 0) {
            ereport(WARNING,
                    errmsg("the purge has left old rows: " INT64_FORMAT " locked, and " INT64_FORMAT
                           " that a trigger or a policy keeps",
                           met.locked, met.spared));
        }
        return kStop;
    }
    progress.passes++;
    progress.deleted_before += met.deleted;
    pass.rewind();
    if (met.refused > 0 && (met.deleted == 0 || progress.passes > kMostPassesWithRefusals)) {
        // The next slice fails with the constraint's own error, once this one's work is committed.
        progress.insists = 1;
        return kGoOn;
    }
    return met.deleted == 0 ? std::optional(kWaitForLocks) : std::nullopt;
}

std::optional<pg::Storage> lock_tables(const Order& order, LOCKMODE mode, bool may_wait) {
    const auto storage = pg::storage_of(order.table, order.column, mode, may_wait);
    if (storage && OidIsValid(storage->foreign_table)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("table %s has rows in the foreign table %s", order.table_name,
                       pg::qualified_table_name(storage->foreign_table)),
                errhint("Purge each of its local partitions by name."));
    }
    return storage;
}

Ending do_slice(const Order& order, Job& job, int64 order_hash) {
    const SteadyTime slice_end = pg::steady_now() + kSliceTime;
    Progress& progress = job.progress;
    const WallTime stop_at = order.stop_after != nullptr ? add(pg::wall_time(progress.started_at),
                                                               pg::duration_of(order.stop_after))
                                                         : kNever;
    const auto storage = lock_tables(order, RowExclusiveLock, false);
    if (pg::now() >= stop_at && (progress.passes > 0 || !storage)) {
        return kStop;
    }
    if (!storage) {
        return kWaitForLocks;
    }

    // A deferred foreign key would refuse the whole slice, at its commit.
    pg::query("SET CONSTRAINTS ALL IMMEDIATE");
    const OldRows rows(order, *storage, cutoff_of(order, job.scheduled_for, job.zone));
    Pass pass(rows, *storage, progress);
    if (progress.passes == 0 || progress.order != order_hash) {
        progress.order = order_hash;
        progress.passes = 1;
        progress.deleted_before += progress.deleted;
        pass.begin();
    }
    do {
        if (const auto ending = pass.advance() ? std::nullopt : end_pass(pass, progress)) {
            return *ending;
        }
        if (pg::now() >= stop_at) {
            return kStop;
        }
    } while (pg::steady_now() < slice_end && pass.batches() < kMostBatchesInSlice);
    return kGoOn;
}

}  // namespace

RECUR_SQL_FUNCTION(recur_purge) {
    pg::with_queries([&] {
        Job job = current_job();
        const Order order = read_order(PG_GETARG_JSONB_P(0));
        const int64 hash = DatumGetInt32(DirectFunctionCall1(jsonb_hash, PG_GETARG_DATUM(0)));
        // Batches are too short to gain from either.
        const Ending ending =
            pg::with_settings({{"jit", "off"}, {"max_parallel_workers_per_gather", "0"}},
                              [&] { return do_slice(order, job, hash); });
        report(job.progress, ending);
    });
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_purge_check_payload) {
    const Order order = read_order(PG_GETARG_JSONB_P(0));
    lock_tables(order, AccessShareLock, true);
    pg::JsonObject resolved;
    resolved.add("table_name", order.table_name).add("column_name", quote_identifier(order.column));
    if (order.only_where != nullptr) {
        resolved.add("only_where", checked_condition(order));
    }
    return DirectFunctionCall2(jsonb_concat, PG_GETARG_DATUM(0), resolved.build());
}

}  // namespace recur::purge
