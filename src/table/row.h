// A row of one of the extension's tables, read and changed through typed columns.
#pragma once

#include "pg/clock.h"
#include "pg/text.h"

namespace recur::store {

enum class Table : uint8 { schedules, jobs, job_errors, skips, requests };
constexpr int kTableCount = 5;

// With room for a few columns that a DBA has added.
constexpr int kMostColumns = 40;

// T is int64 (also for instants), int32, bool, std::string_view, const Interval*, or Datum for a
// value that is only passed along.
template <typename T>
struct Column {
    using Value = T;
    int position;
};

inline Datum to_datum(int64 value) { return Int64GetDatum(value); }
inline Datum to_datum(WallTime value) { return TimestampTzGetDatum(pg::timestamp(value)); }
inline Datum to_datum(int32 value) { return Int32GetDatum(value); }
inline Datum to_datum(bool value) { return BoolGetDatum(value); }
inline Datum to_datum(std::string_view value) { return pg::text_datum(value); }
inline Datum to_datum(const Interval* value) { return PointerGetDatum(value); }
inline Datum to_datum(Datum value) { return value; }

template <typename T>
T from_datum(Datum datum) {
    if constexpr (std::is_same_v<T, int64>) {
        return DatumGetInt64(datum);
    } else if constexpr (std::is_same_v<T, WallTime>) {
        return pg::wall_time(DatumGetTimestampTz(datum));
    } else if constexpr (std::is_same_v<T, int32>) {
        return DatumGetInt32(datum);
    } else if constexpr (std::is_same_v<T, bool>) {
        return DatumGetBool(datum);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
        return pg::text_view(datum);
    } else if constexpr (std::is_same_v<T, const Interval*>) {
        return DatumGetIntervalP(datum);
    } else {
        return datum;
    }
}

// Values passed by reference live in the memory context that was current when they were read or
// set.
struct Row {
    Table table;
    ItemPointerData tid{};
    std::array<Datum, kMostColumns> values{};
    std::array<bool, kMostColumns> nulls{};

    // Every column starts as NULL.
    explicit Row(Table of) : table(of) { nulls.fill(true); }

    template <typename T>
    [[nodiscard]] bool has(Column<T> column) const {
        return !nulls[column.position];
    }

    template <typename T>
    [[nodiscard]] T get(Column<T> column) const {
        if (!has(column)) {
            elog(ERROR, "unexpected null in column %d of a pg_recur table", column.position + 1);
        }
        return from_datum<T>(values[column.position]);
    }

    template <typename T>
    [[nodiscard]] std::optional<T> find(Column<T> column) const {
        return has(column) ? std::optional<T>(get(column)) : std::nullopt;
    }

    template <typename T>
    void set(Column<T> column, std::optional<typename Column<T>::Value> value) {
        values[column.position] = value ? to_datum(*value) : 0;
        nulls[column.position] = !value;
    }

    template <typename T>
    void copy(Column<T> column, const Row& source, Column<T> source_column) {
        values[column.position] = source.values[source_column.position];
        nulls[column.position] = source.nulls[source_column.position];
    }
};

}  // namespace recur::store
