#include "worker/job_log.h"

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

}  // namespace

void start(int64 job_id, int32 attempt) {
    current_job = job_id;
    current_attempt = attempt;
    line_count = 0;
    notices::send_to(keep);
}

void stop() { notices::stop(); }

void save(table::Store& /*store*/) {}

}  // namespace recur::worker::job_log
