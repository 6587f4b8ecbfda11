#include "job/position.h"

namespace recur::jobs::position {
namespace {

// In place of an obstacle.
constexpr std::string_view kOverruled = "overruled by recur.retry";

table::Keys key_of(const Row& job) { return {same_as(job_position::job_id, job, job::id)}; }

}  // namespace

std::optional<Row> find(Store& store, const Row& job) {
    return job.has(job::started_at) && !job.has(job::queue)
               ? store.first(job_position::by_job, key_of(job), table::kBackward)
               : std::nullopt;
}

Row open(Store& store, const Row& job) {
    if (auto found = find(store, job);
        found && store.lock(*found, table::Wait::yes) == table::Lock::taken) {
        return *found;
    }
    Row position(table::Table::job_positions);
    position.copy(job_position::job_id, job, job::id);
    position.copy(job_position::first_attempt, job, job::attempt);
    position.set(job_position::has_written, false);
    rewind(position);
    return position;
}

void save(Store& store, Row& position) {
    position.stored != nullptr ? store.update(position) : store.insert(position);
}

void forget(Store& store, const Row& job) {
    if (auto position = find(store, job);
        position && store.lock(*position, table::Wait::yes) == table::Lock::taken) {
        store.remove(*position);
    }
}

void rewind(Row& position) {
    position.set(job_position::statements, 0);
    position.set(job_position::safe_to_repeat, false);
    position.set(job_position::obstacle, std::nullopt);
    position.set(job_position::unlogged_epoch, std::nullopt);
    position.set(job_position::snooze, std::nullopt);
    position.set(job_position::result, std::nullopt);
}

bool has_written(Store& store, const Row& job) {
    const auto position = find(store, job);
    return position && position->get(job_position::has_written);
}

bool is_part_way(Store& store, const Row& job) {
    const auto position = find(store, job);
    return position &&
           (position->get(job_position::statements) > 0 || position->has(job_position::obstacle));
}

std::optional<int32> first_attempt_to_undo(Store& store, const Row& job) {
    const auto position = find(store, job);
    return position && position->get(job_position::safe_to_repeat)
               ? position->find(job_position::first_attempt)
               : std::nullopt;
}

bool is_overruled(const Row& position) {
    return position.find(job_position::obstacle) == kOverruled;
}

const char* obstacle(const Row& position) {
    if (position.has(job_position::obstacle) && !is_overruled(position)) {
        return pg::c_string(position.get(job_position::obstacle));
    }
    const auto epoch = position.find(job_position::unlogged_epoch);
    return epoch && *epoch != unlogged_epoch()
               ? "it has committed writes to an unlogged table, which a crash or a failover has "
                 "emptied since"
               : nullptr;
}

const char* obstacle_of_job(Store& store, const Row& job) {
    const auto position = find(store, job);
    return position ? obstacle(*position) : nullptr;
}

const char* add_obstacle_to(const char* hint, Store& store, const Row& job) {
    const char* why = obstacle_of_job(store, job);
    return why == nullptr
               ? hint
               : psprintf(
                     "%s%sThe job is not tried again, because %s. recur.retry(" INT64_FORMAT
                     ") goes on with the first statement that has not committed. A job that may "
                     "start again from the top says so with recur.safe_to_repeat().",
                     hint != nullptr ? hint : "", hint != nullptr ? "\n" : "", why,
                     job.get(job::id));
}

void follow(Store& store, Row& job, Event::Kind event) {
    if (event == Event::retry && obstacle_of_job(store, job) != nullptr) {
        Row position = open(store, job);
        position.set(job_position::obstacle, kOverruled);
        position.set(job_position::unlogged_epoch, std::nullopt);
        save(store, position);
    } else if (event == Event::mark_done) {
        forget(store, job);
    }
}

// The recovery that empties unlogged tables also discards the statistics, and a clean restart keeps
// both. A promotion starts a new timeline. Resetting the archiver's counts errs on the safe side.
const char* unlogged_epoch() {
    return psprintf("%u/" INT64_FORMAT, GetWALInsertionTimeLine(),
                    static_cast<int64>(pgstat_fetch_stat_archiver()->stat_reset_timestamp));
}

}  // namespace recur::jobs::position
