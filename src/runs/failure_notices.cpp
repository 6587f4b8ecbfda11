#include "runs/failure_notices.h"

#include "gates/requests.h"
#include "pg/notify.h"

namespace recur::runs {

using namespace gates;

namespace {

const char* describe_end(const Row& job, const Failure* failure) {
    if (failure == nullptr) {
        return is(job, State::expired) ? "did not start before it expired" : "has no attempt left";
    }
    return psprintf("failed on attempt %d: %s (SQLSTATE %s)", job.get(job::attempt),
                    pg::c_string(job.get(job::last_error)), unpack_sql_state(failure->sqlstate));
}

void log_failure(const Row& job, const Failure* failure) {
    char* line = psprintf("pg_recur %s %s", describe_job(job), describe_end(job, failure));
    std::replace(line, line + strlen(line), '\n', ' ');
    ereport(LOG_SERVER_ONLY, errmsg("%s", line), errhidestmt(true), errhidecontext(true));
}

class FailureNotices : public Watcher {
public:
    constexpr FailureNotices() : Watcher("notify", Subject::job) {}

    void on_change(Store& store, const Change& change) const override {
        if (!change.effects.report_failure) {
            return;
        }
        log_failure(change.job, change.failure);
        const Review notice{this, change.job.get(job::id)};
        // A client may yet PREPARE its transaction, which PostgreSQL refuses after a NOTIFY.
        if (max_prepared_xacts > 0 && MyBgworkerEntry == nullptr) {
            request_review(store, notice);
        } else {
            review(store, notice);
        }
    }

    WallTime review(Store& /*store*/, const Review& notice) const override {
        pg::notify("recur_failed", psprintf(INT64_FORMAT, notice.id));
        return kNever;
    }
};

constexpr FailureNotices kInstance;

}  // namespace

const Watcher& kFailureNotices = kInstance;

}  // namespace recur::runs
