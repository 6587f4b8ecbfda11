#include "ipc/progress.h"

namespace recur::ipc::progress {
namespace {

constexpr const char* kName = "pg_recur progress";

shmem_request_hook_type next_request_hook = nullptr;
shmem_startup_hook_type next_startup_hook = nullptr;

// One of each for every worker that the server can have.
Report* reports = nullptr;
LWLockPadded* locks = nullptr;

int mine = -1;

Size memory_size() { return mul_size(max_worker_processes, sizeof(Report)); }

void on_request() {
    if (next_request_hook != nullptr) {
        next_request_hook();
    }
    RequestAddinShmemSpace(memory_size());
    RequestNamedLWLockTranche(kName, max_worker_processes);
}

void on_startup() {
    if (next_startup_hook != nullptr) {
        next_startup_hook();
    }
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    bool found = false;
    reports = static_cast<Report*>(ShmemInitStruct(kName, memory_size(), &found));
    if (!found) {
        std::fill_n(reports, max_worker_processes, Report{});
    }
    locks = GetNamedLWLockTranche(kName);
    LWLockRelease(AddinShmemInitLock);
}

template <typename Change>
void change(int entry, Change apply) {
    if (entry >= 0) {
        LWLockAcquire(&locks[entry].lock, LW_EXCLUSIVE);
        apply(reports[entry]);
        LWLockRelease(&locks[entry].lock);
    }
}

void free_entry(int /*code*/, Datum /*unused*/) {
    change(std::exchange(mine, -1), [](Report& report) { report = {}; });
}

}  // namespace

void Text::set(std::optional<std::string_view> text) {
    is_set_ = text.has_value();
    if (text) {
        const int size = static_cast<int>(text->size());
        length_ = size <= kLongestText ? size : pg_mbcliplen(text->data(), size, kLongestText);
        std::copy_n(text->data(), length_, bytes_.data());
    }
}

std::optional<std::string_view> Text::get() const {
    return is_set_ ? std::optional(std::string_view(bytes_.data(), length_)) : std::nullopt;
}

void request_memory() {
    next_request_hook = std::exchange(shmem_request_hook, on_request);
    next_startup_hook = std::exchange(shmem_startup_hook, on_startup);
}

void take_entry(Oid owner) {
    for (int entry = 0; entry < entry_count() && mine < 0; entry++) {
        change(entry, [&](Report& report) {
            if (report.pid == 0) {
                report.pid = MyProcPid;
                report.database = MyDatabaseId;
                report.owner = owner;
                mine = entry;
            }
        });
    }
    on_shmem_exit(free_entry, 0);
}

void begin_job(int64 job_id, int32 attempt) {
    change(mine, [&](Report& report) {
        report.job_id = job_id;
        report.attempt = attempt;
        report.done = report.total = std::nullopt;
        report.note.set(std::nullopt);
        report.last_message.set(std::nullopt);
        report.seconds_since_stop = 0;
    });
}

void end_job() { begin_job(0, 0); }

void set(int64 done, std::optional<int64> total, std::optional<std::string_view> note) {
    change(mine, [&](Report& report) {
        report.done = done;
        report.total = total;
        report.note.set(note);
    });
}

void set_last_message(std::string_view message) {
    change(mine, [&](Report& report) { report.last_message.set(message); });
}

// Without the lock, which the interrupted code may hold. A reader sees the old number or the new.
void set_seconds_since_stop(int seconds) {
    if (mine >= 0) {
        *static_cast<volatile int*>(&reports[mine].seconds_since_stop) = seconds;
    }
}

Report read_own() { return mine >= 0 ? reports[mine] : Report{}; }

int entry_count() { return reports != nullptr ? max_worker_processes : 0; }

Report read(int entry) {
    Assert(entry >= 0 && entry < entry_count());
    LWLockAcquire(&locks[entry].lock, LW_SHARED);
    const Report copy = reports[entry];
    LWLockRelease(&locks[entry].lock);
    return copy;
}

}  // namespace recur::ipc::progress
