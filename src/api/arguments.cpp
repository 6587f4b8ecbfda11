#include "api/arguments.h"

#include "pg/clock.h"
#include "pg/command.h"
#include "pg/json_size.h"

namespace recur::api {
namespace {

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

}  // namespace

Arguments::Arguments(FunctionCallInfo call) : call_(call) {
    FmgrInfo* function = call->flinfo;
    if (function->fn_extra == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
        HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function->fn_oid));
        if (!HeapTupleIsValid(tuple)) {
            elog(ERROR, "cache lookup failed for function %u", function->fn_oid);
        }
        Oid* types = nullptr;
        char* modes = nullptr;
        get_func_arg_info(tuple, &types, &names_, &modes);
        ReleaseSysCache(tuple);
        MemoryContextSwitchTo(caller);
        function->fn_extra = names_;
    }
    names_ = static_cast<char**>(function->fn_extra);
}

Argument Arguments::operator[](const char* name) const {
    for (int i = 0; names_ != nullptr && i < call_->nargs; i++) {
        if (strcmp(names_[i], name) == 0) {
            return {name, call_->args[i]};
        }
    }
    return {name, {0, true}};
}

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

std::optional<Datum> checked_jsonb(const Argument& argument) {
    if (argument.given.isnull) {
        return std::nullopt;
    }
    check_size(argument, kLongestBody);
    Jsonb* value = DatumGetJsonbP(argument.given.value);
    if (pg::prints_longer_than(value, kLongestBody)) {
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("%s is too long", argument.name),
                errdetail("As text it has more than %zu bytes, which is the limit.", kLongestBody),
                errhint("Keep large things in a table or function, and refer to them."));
    }
    return PointerGetDatum(value);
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

int32 checked_count(const Argument& argument, int32 least, int32 most) {
    const auto count = argument.get<int32>();
    if (count < least || count > most) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is out of range", argument.name),
                most == PG_INT32_MAX ? errhint("Give %d or more.", least)
                                     : errhint("Give a number from %d to %d.", least, most));
    }
    return count;
}

const Interval* checked_interval(const Argument& argument, Duration shortest) {
    const auto* interval = argument.get<const Interval*>();
    const Duration duration = pg::duration_of(interval);
    // SQL adds the parts to a timestamp one by one, so huge ones overflow even if they cancel out.
    const Interval months{0, 0, interval->month};
    const Interval days{0, interval->day, 0};
    if (duration < shortest || std::max({duration, abs(pg::duration_of(&months)),
                                         abs(pg::duration_of(&days))}) > kLongestDuration) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is out of range", argument.name),
                errhint("Give an interval %s zero and at most 100 years, such as '30 seconds'.",
                        shortest > 0s ? "above" : "of at least"));
    }
    return interval;
}

}  // namespace recur::api
