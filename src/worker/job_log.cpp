#include "worker/job_log.h"

#include "engine/engine.h"
#include "ipc/progress.h"
#include "pg/clock.h"
#include "worker/notices.h"

namespace recur::worker::job_log {
namespace {

constexpr int64 kLinesAtEachEnd = 100;

struct Line {
    WallTime logged_at;
    std::array<char, sizeof "WARNING"> level;
    ipc::progress::Text message;
};

// The first lines, and then a ring of the last. A page that is never written takes no memory.
std::array<Line, 2 * kLinesAtEachEnd> lines;
int64 line_count = 0;
int64 current_job = 0;
int32 current_attempt = 0;

// Counted from 0.
Line& line_at(int64 index) {
    return lines[index < kLinesAtEachEnd ? index : kLinesAtEachEnd + index % kLinesAtEachEnd];
}

void keep(const char* level, std::string_view message) {
    Line& line = line_at(line_count++);
    line.logged_at = pg::now();
    strlcpy(line.level.data(), level, line.level.size());
    line.message.set(message);
    ipc::progress::set_last_message(message);
}

void write(table::Store& store, int64 index, WallTime at, const char* level,
           std::string_view message) {
    table::Row row(table::Table::job_log);
    row.set(log_line::job_id, current_job);
    row.set(log_line::attempt, current_attempt);
    row.set(log_line::line, index + 1);
    row.set(log_line::logged_at, at);
    row.set(log_line::level, level);
    row.set(log_line::message, message);
    store.insert(row);
}

void write_kept(table::Store& store, int64 first, int64 end) {
    for (int64 index = first; index < end; index++) {
        const Line& line = line_at(index);
        write(store, index, line.logged_at, line.level.data(), line.message.get().value_or(""));
    }
}

void write_all(table::Store& store) {
    // There are lines already if a DBA has set `attempt` back, or for each further job of a batch.
    if (store.first(log_line::by_job, {table::equal(log_line::job_id, current_job),
                                       table::equal(log_line::attempt, current_attempt)})) {
        return;
    }
    const int64 count = line_count;
    const int64 left_out = std::max<int64>(count - 2 * kLinesAtEachEnd, 0);
    write_kept(store, 0, std::min(count, kLinesAtEachEnd));
    if (left_out > 0) {
        write(store, kLinesAtEachEnd, line_at(kLinesAtEachEnd - 1).logged_at, "INFO",
              psprintf(INT64_FORMAT " %s left out", left_out, left_out == 1 ? "line" : "lines"));
    }
    write_kept(store, kLinesAtEachEnd + left_out, count);
}

}  // namespace

void start(int64 job_id, int32 attempt) {
    current_job = job_id;
    current_attempt = attempt;
    notices::send_to(keep);
}

void stop() { notices::stop(); }

void discard() {
    stop();
    line_count = 0;
}

void save(gates::Store& store) {
    if (line_count == 0) {
        return;
    }
    // A DBA's index can raise for a line, and that must not change the attempt's outcome.
    if (store.runs_foreign_code(table::Table::job_log)) {
        gates::try_in_subtransaction(
            current_job, [](void* /*unused*/) { engine::with_store(write_all); }, nullptr);
    } else {
        write_all(store);
    }
}

}  // namespace recur::worker::job_log
