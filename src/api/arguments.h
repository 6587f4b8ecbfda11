// Reading and checking the arguments of the SQL functions. A bad value raises 22023, and one past a
// size limit 54000.
#pragma once

#include "pg/json_size.h"
#include "table/row.h"

namespace recur::api {

struct Argument {
    const char* name;
    NullableDatum given;

    template <typename T>
    [[nodiscard]] std::optional<T> find() const {
        return given.isnull ? std::nullopt : std::optional<T>(table::from_datum<T>(given.value));
    }

    template <typename T>
    [[nodiscard]] T get() const {
        if (given.isnull) {
            refuse_null();
        }
        return table::from_datum<T>(given.value);
    }

    [[noreturn]] void refuse_null() const;
};

// A call's arguments, by the names in the function's declaration. One that the declaration lacks
// reads as NULL, so functions can share the code that reads them. The names are kept in fn_extra.
class Arguments {
public:
    explicit Arguments(FunctionCallInfo call);
    Argument operator[](const char* name) const;

private:
    FunctionCallInfo call_;
    char** names_ = nullptr;
};

constexpr size_t kLongestName = 255;
using pg::kLongestBody;

// These pass NULL through.
std::optional<std::string_view> checked_text(const Argument& argument, size_t most_bytes);
std::optional<WallTime> checked_instant(const Argument& argument);
std::optional<Datum> checked_jsonb(const Argument& argument);

std::string_view checked_name(const Argument& argument);
std::string_view checked_command(const Argument& argument);
int32 checked_count(const Argument& argument, int32 least = 1, int32 most = PG_INT32_MAX);
const Interval* checked_interval(const Argument& argument, Duration shortest = 1us);

}  // namespace recur::api
