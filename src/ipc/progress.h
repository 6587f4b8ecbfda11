// What each executor's job has reported so far, for recur.running.
//
// It cannot go in a table, where no one would see it before the job commits. So each executor has
// an entry in shared memory that only it writes. Each entry has its own lock, so that a talkative
// job slows no other.
#pragma once

#include "pg/postgres.h"

namespace recur::ipc::progress {

// In bytes of the database's encoding.
constexpr int kLongestText = 2000;

class Text {
public:
    // Cuts between characters. Allocates nothing.
    void set(std::optional<std::string_view> text);
    [[nodiscard]] std::optional<std::string_view> get() const;

private:
    bool is_set_;
    int length_;
    std::array<char, kLongestText> bytes_;
};

struct Report {
    int pid;  // 0 for a free entry
    Oid database;
    Oid owner;
    int64 job_id;  // 0 between jobs
    int32 attempt;
    std::optional<int64> done;
    std::optional<int64> total;
    Text note;
    Text last_message;
    int seconds_since_stop;  // 0 unless the job has been told to stop
};

// While the library is preloaded.
void request_memory();

// For an executor. The entry is freed at process exit.
void take_entry(Oid owner);
void begin_job(int64 job_id, int32 attempt);
void end_job();
void set(int64 done, std::optional<int64> total, std::optional<std::string_view> note);
void set_last_message(std::string_view message);
Report read_own();

// Safe in a signal handler.
void set_seconds_since_stop(int seconds);

// For anyone. There are no entries if the library was not preloaded.
int entry_count();
Report read(int entry);

}  // namespace recur::ipc::progress
