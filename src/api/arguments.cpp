#include "api/arguments.h"

#include "pg/clock.h"
#include "pg/command.h"
#include "pg/handler.h"
#include "pg/role.h"

namespace recur::api {
namespace {

constexpr size_t kLongestBody = size_t{1024} * 1024;
constexpr size_t kLongestHandler = 1024;

// Looks at the header only, so that a huge value is refused without being fetched.
void check_size(const Argument& argument, size_t most_bytes) {
    const size_t size = toast_raw_datum_size(argument.get<Datum>()) - VARHDRSZ;
    if (size > most_bytes) {
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("%s is too long", argument.name),
                errdetail("It has %zu bytes, and the limit is %zu.", size, most_bytes),
                most_bytes == kLongestBody
                    ? errhint("Keep large things in a table or function, and refer to them.")
                    : errhint("Use a shorter one, or its md5()."));
    }
}

const Interval* duration_of_at_least(const Argument& argument, Duration shortest) {
    const auto* interval = argument.get<const Interval*>();
    const Duration duration = pg::duration_of(interval);
    if (duration < shortest || duration > kLongestDuration) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is out of range", argument.name),
                errhint("Give an interval %s zero and at most 100 years, such as '30 seconds'.",
                        shortest > 0s ? "above" : "of at least"));
    }
    return interval;
}

void require_one_kind(const WorkArguments& work) {
    const auto kinds = {work.command.given.isnull, work.handler.given.isnull,
                        work.queue.given.isnull};
    if (std::count(kinds.begin(), kinds.end(), false) != 1) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("exactly one of command, handler and queue must be given"),
                errhint("Give command for SQL text, handler for a function or procedure, or queue "
                        "for workers outside the server."));
    }
}

Datum checked_payload(const Argument& argument) {
    if (argument.given.isnull) {
        return DirectFunctionCall1(jsonb_in, CStringGetDatum("{}"));
    }
    check_size(argument, kLongestBody);
    return PointerGetDatum(DatumGetJsonbP(argument.given.value));
}

}  // namespace

void Argument::refuse_null() const {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s must not be null", name),
            errhint("Give a value, or leave the argument out if it has a default."));
}

std::optional<std::string_view> checked_text(const Argument& argument, size_t most_bytes) {
    if (argument.given.isnull) {
        return std::nullopt;
    }
    check_size(argument, most_bytes);
    return argument.get<std::string_view>();
}

std::optional<WallTime> checked_instant(const Argument& argument) {
    const auto instant = argument.find<WallTime>();
    if (instant && !is_finite(*instant)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must be finite", argument.name),
                errhint("Give a date and time, or leave the argument out."));
    }
    return instant;
}

std::optional<const Interval*> checked_duration(const Argument& argument) {
    return argument.given.isnull ? std::nullopt
                                 : std::optional(duration_of_at_least(argument, 1us));
}

std::string_view checked_name(const Argument& argument) {
    check_size(argument, kLongestName);
    const auto name = argument.get<std::string_view>();
    if (name.find_first_not_of(" \t\r\n") == std::string_view::npos) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must not be empty", argument.name),
                errhint("Give any text of up to %zu bytes.", kLongestName));
    }
    return name;
}

std::string_view checked_command(const Argument& argument) {
    check_size(argument, kLongestBody);
    const auto command = argument.get<std::string_view>();
    pg::parse_command(pg::c_string(command));
    return command;
}

int32 checked_count(const Argument& argument) {
    const auto count = argument.get<int32>();
    if (count < 1) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is out of range", argument.name), errhint("Give 1 or more."));
    }
    return count;
}

void set_work(store::Row& row, const store::WorkColumns& columns, const WorkArguments& work) {
    require_one_kind(work);
    row.set(columns.max_attempts, checked_count(work.max_attempts));
    row.set(columns.retry_delay, duration_of_at_least(work.retry_delay, 0s));
    row.set(columns.timeout, checked_duration(work.timeout));
    const Datum payload = checked_payload(work.payload);
    row.set(columns.payload, payload);

    if (!work.command.given.isnull) {
        row.set(columns.command, checked_command(work.command));
    } else if (const auto name = checked_text(work.handler, kLongestHandler)) {
        const pg::Handler handler = pg::resolve_handler(pg::c_string(*name));
        pg::check_payload_keys(handler, payload);
        row.set(columns.handler, pg::qualified_name(handler));
    } else {
        row.set(columns.queue, checked_name(work.queue));
    }
}

void check_payload_values(const store::Row& row, const store::WorkColumns& columns, Oid owner) {
    const pg::Handler handler = pg::resolve_handler(pg::c_string(row.get(columns.handler)));
    const auto check = [&] { pg::check_payload_values(handler, row.get(columns.payload)); };
    if (owner == GetUserId()) {
        check();
    } else if (!pg::find_lockout(owner) && pg::may_become(GetUserId(), owner)) {
        pg::as_role(owner, check);
    }
}

}  // namespace recur::api
