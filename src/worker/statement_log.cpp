#include "worker/statement_log.h"

namespace recur::worker::statement_log {
namespace {

bool must_log(List* statements) {
    if (log_statement == LOGSTMT_NONE) {
        return false;
    }
    ListCell* cell = nullptr;
    foreach (cell, statements) {
        if (GetCommandLogLevel(static_cast<Node*>(lfirst(cell))) <= log_statement) {
            return true;
        }
    }
    return false;
}

int add_parameters(ParamListInfo parameters) {
    if (parameters != nullptr && log_parameter_max_length != 0) {
        errdetail("parameters: %s",
                  BuildParamLogString(parameters, nullptr, log_parameter_max_length));
    }
    return 0;
}

bool is_slow(Duration elapsed) {
    const auto exceeds = [&](int limit) { return limit >= 0 && elapsed >= limit * 1ms; };
    return xact_is_sampled || exceeds(log_min_duration_statement) ||
           (exceeds(log_min_duration_sample) &&
            pg_prng_double(&pg_global_prng_state) < log_statement_sample_rate);
}

}  // namespace

Entry before(const char* sql, List* statements, ParamListInfo parameters) {
    const Entry entry{sql, parameters, pg::steady_now(), must_log(statements)};
    if (entry.was_logged) {
        ereport(LOG, errmsg("statement: %s", sql), errhidestmt(true), add_parameters(parameters));
    }
    return entry;
}

// Not check_log_duration(), whose clock starts anew with each of the job's transactions.
void after(const Entry& entry) {
    const Duration elapsed = pg::steady_now() - entry.started_at;
    const double milliseconds = std::chrono::duration<double, std::milli>(elapsed).count();
    const bool slow = is_slow(elapsed);
    if (slow && !entry.was_logged) {
        ereport(LOG, errmsg("duration: %.3f ms  statement: %s", milliseconds, entry.sql),
                errhidestmt(true), add_parameters(entry.parameters));
    } else if (slow || log_duration) {
        ereport(LOG, errmsg("duration: %.3f ms", milliseconds), errhidestmt(true));
    }
}

}  // namespace recur::worker::statement_log
