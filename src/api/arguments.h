// Reading and checking the arguments that several SQL functions share. A bad value raises 22023,
// and one past a size limit 54000.
#pragma once

#include "table/schema.h"

namespace recur::api {

struct Argument {
    const char* name;
    NullableDatum given;

    template <typename T>
    [[nodiscard]] std::optional<T> find() const {
        return given.isnull ? std::nullopt : std::optional<T>(store::from_datum<T>(given.value));
    }

    template <typename T>
    [[nodiscard]] T get() const {
        if (given.isnull) {
            refuse_null();
        }
        return store::from_datum<T>(given.value);
    }

    [[noreturn]] void refuse_null() const;
};

// Hands out a call's arguments in their declared order.
class Arguments {
public:
    explicit Arguments(FunctionCallInfo call) : call_(call) {}
    Argument next(const char* name) { return {name, call_->args[position_++]}; }

private:
    FunctionCallInfo call_;
    int position_ = 0;
};

constexpr size_t kLongestName = 255;

// These pass NULL through.
std::optional<std::string_view> checked_text(const Argument& argument, size_t most_bytes);
std::optional<WallTime> checked_instant(const Argument& argument);
std::optional<const Interval*> checked_duration(const Argument& argument);

std::string_view checked_name(const Argument& argument);
std::string_view checked_command(const Argument& argument);
int32 checked_count(const Argument& argument);

struct WorkArguments {
    Argument command;
    Argument handler;
    Argument queue;
    Argument payload;
    Argument max_attempts;
    Argument retry_delay;
    Argument timeout;
};

void set_work(store::Row& row, const store::WorkColumns& columns, const WorkArguments& work);

// Raises unless the row's payload converts to its handler's argument. A domain's check is code that
// the job's owner chose, so it runs as that role. Call this before opening the store.
void check_payload_values(const store::Row& row, const store::WorkColumns& columns, Oid owner);

}  // namespace recur::api
