// A row of one of the extension's tables, read and changed through typed columns.
#pragma once

#include "pg/clock.h"
#include "pg/text.h"

namespace recur::table {

enum class Table : uint8 {
    schedules,
    jobs,
    job_errors,
    skips,
    requests,
    limits,
    limit_starts,
    steps,
    calendars,
    schedule_changes,
    job_log,
    removed_schedules,
    job_positions,
    ranges,
};
constexpr int kTableCount = static_cast<int>(Table::ranges) + 1;

constexpr int kMostColumns = 48;

// Stands for recur.role, whose OID differs from database to database.
constexpr Oid kRoleType = InvalidOid;

struct AnyColumn {
    int slot;  // where a Row keeps it, which need not be where the table does
    const char* name;
    Oid type;
    const char* requirement = nullptr;  // for a NOT NULL column its default, or else empty
};

// T is the C++ type of its values, or Datum for one that is only passed along.
template <typename T>
struct Column : AnyColumn {
    using Value = T;
};

inline Datum to_datum(int64 value) { return Int64GetDatum(value); }
inline Datum to_datum(int32 value) { return Int32GetDatum(value); }
inline Datum to_datum(bool value) { return BoolGetDatum(value); }
inline Datum to_datum(WallTime value) { return TimestampTzGetDatum(pg::timestamp(value)); }
inline Datum to_datum(std::string_view value) { return pg::text_datum(value); }
inline Datum to_datum(const Interval* value) { return PointerGetDatum(value); }
inline Datum to_datum(Datum value) { return value; }

template <typename T>
T from_datum(Datum datum) {
    if constexpr (std::is_same_v<T, int64>) {
        return DatumGetInt64(datum);
    } else if constexpr (std::is_same_v<T, int32>) {
        return DatumGetInt32(datum);
    } else if constexpr (std::is_same_v<T, bool>) {
        return DatumGetBool(datum);
    } else if constexpr (std::is_same_v<T, WallTime>) {
        return pg::wall_time(DatumGetTimestampTz(datum));
    } else if constexpr (std::is_same_v<T, std::string_view>) {
        return pg::text_view(datum);
    } else if constexpr (std::is_same_v<T, const Interval*>) {
        return DatumGetIntervalP(datum);
    } else {
        static_assert(std::is_same_v<T, Datum>);
        return datum;
    }
}

// How a row stands to other transactions. Only a scan with View::with_uncommitted tells.
enum class Presence : uint8 {
    settled,   // visible, and nobody is changing it
    leaving,   // visible, but another transaction has updated or deleted it since
    arriving,  // written by another transaction that had not committed when the scan began
};

// Values passed by reference live in the memory context that was current when they were read or
// set.
struct Row {
    Table table;
    Presence presence = Presence::settled;
    HeapTuple stored = nullptr;  // as it was read, for columns that are not ours
    ItemPointerData tid{};
    std::array<Datum, kMostColumns> values{};
    std::array<bool, kMostColumns> nulls{};

    // Every column starts as NULL.
    explicit Row(Table of) : table(of) { nulls.fill(true); }

    [[nodiscard]] bool has(const AnyColumn& column) const { return !nulls[column.slot]; }

    template <typename T>
    [[nodiscard]] T get(const Column<T>& column) const {
        if (!has(column)) {
            elog(ERROR, "unexpected null in column \"%s\" of a pg_recur table", column.name);
        }
        return from_datum<T>(values[column.slot]);
    }

    template <typename T>
    [[nodiscard]] std::optional<T> find(const Column<T>& column) const {
        return has(column) ? std::optional<T>(get(column)) : std::nullopt;
    }

    template <typename T>
    void set(const Column<T>& column, std::optional<typename Column<T>::Value> value) {
        set_datum(column, {value ? to_datum(*value) : 0, !value});
    }

    [[nodiscard]] NullableDatum datum(const AnyColumn& column) const {
        return {values[column.slot], nulls[column.slot]};
    }

    void set_datum(const AnyColumn& column, NullableDatum datum) {
        values[column.slot] = datum.value;
        nulls[column.slot] = datum.isnull;
    }

    void copy(const AnyColumn& column, const Row& source, const AnyColumn& source_column) {
        Assert(column.type == source_column.type);
        set_datum(column, source.datum(source_column));
    }

    // Whether the current transaction wrote the version that was read.
    [[nodiscard]] bool is_uncommitted() const {
        return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(stored->t_data));
    }
};

// Byte for byte, so '1 day' is not '24 hours'.
bool same_value(const AnyColumn& column, NullableDatum left, NullableDatum right);

inline bool same_value(const AnyColumn& column, const Row& left, const Row& right) {
    return same_value(column, left.datum(column), right.datum(column));
}

// Reads text as a value of the column's type. Null gives NULL.
NullableDatum parse_value(const AnyColumn& column, const char* text);

}  // namespace recur::table
