// The statements of a purge. Each goes through the table that the user has named, so that its
// privileges and policies apply, and each DELETE states the whole condition: whatever a Span says,
// it deletes no row that is to be kept. They need pg::with_queries().
#pragma once

#include "pg/query.h"
#include "pg/user_table.h"
#include "purge/order.h"

namespace recur::purge {

// A ctid as one number. Each partition has its own row at a place.
using Place = int64;
constexpr int kOffsetBits = 16;
constexpr Place kLastPlace = Place{MaxBlockNumber} << kOffsetBits;

// From the first up to, but without, the second.
struct Stretch {
    int64 from;
    int64 to;
};

// A part of the old rows. Values are the integers behind the column's type.
struct Span {
    std::optional<Stretch> values;
    std::optional<Stretch> places;
    Oid partition = InvalidOid;
};

struct Deletion {
    enum Outcome : uint8 { done, met_lock, met_constraint };
    Outcome outcome;
    int64 rows;
};

class OldRows {
public:
    OldRows(const Order& order, const pg::Storage& storage, int64 cutoff);

    [[nodiscard]] int64 cutoff() const { return cutoff_; }
    [[nodiscard]] int64 least_value() const;
    [[nodiscard]] int64 value_after(int64 value) const;

    // These pass over only_where, since they are about what there is to walk.

    // Of all rows, going by a sample of the table's blocks.
    [[nodiscard]] double share() const;
    // That of the row which comes `count` rows after the first from `value` on.
    [[nodiscard]] std::optional<int64> value_ahead(int64 value, int64 count) const;
    [[nodiscard]] std::optional<Stretch> places_of(int64 value) const;

    // These are about the rows to delete.

    [[nodiscard]] int64 count(const Span& span) const;
    [[nodiscard]] std::optional<Place> place_ahead(const Span& span, int64 count) const;
    [[nodiscard]] List* partitions_in(const Span& span) const;

    // Deletes all of them or none. It waits for a lock no longer than `patience`, a value of
    // lock_timeout. A constraint's error is raised only if `insists`.
    [[nodiscard]] Deletion remove(const Span& span, const char* patience, bool insists) const;

private:
    [[nodiscard]] pg::Rows run(const char* head, const Span& span, const char* tail = "") const;
    [[nodiscard]] pg::Parameter parameter(int64 value) const;

    const char* table_;
    const char* column_;
    const char* condition_;
    Oid type_;
    pg::Storage storage_;
    int64 cutoff_;
};

}  // namespace recur::purge
