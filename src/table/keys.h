// The conditions of an index scan.
//
//     Keys{equal(job::schedule_id, id), above(job::id, last)}
#pragma once

#include "table/row.h"

namespace recur::table {

struct Key {
    const AnyColumn* column;
    StrategyNumber strategy;
    NullableDatum value;  // NULL with the equal strategy means IS NULL
};

template <typename T>
Key equal(const Column<T>& column, std::optional<typename Column<T>::Value> value) {
    return {&column, BTEqualStrategyNumber, {value ? to_datum(*value) : 0, !value}};
}

// The value that `row` has in `source`, which may be NULL.
inline Key same_as(const AnyColumn& column, const Row& row, const AnyColumn& source) {
    return {&column, BTEqualStrategyNumber, row.datum(source)};
}
inline Key same_as(const AnyColumn& column, const Row& row) { return same_as(column, row, column); }

inline Key is_null(const AnyColumn& column) { return {&column, BTEqualStrategyNumber, {0, true}}; }

template <typename T>
Key at_most(const Column<T>& column, typename Column<T>::Value value) {
    return {&column, BTLessEqualStrategyNumber, {to_datum(value), false}};
}
template <typename T>
Key at_least(const Column<T>& column, typename Column<T>::Value value) {
    return {&column, BTGreaterEqualStrategyNumber, {to_datum(value), false}};
}
template <typename T>
Key above(const Column<T>& column, typename Column<T>::Value value) {
    return {&column, BTGreaterStrategyNumber, {to_datum(value), false}};
}

// In the order of the index's columns.
class Keys {
public:
    static constexpr int kMost = 8;

    Keys(std::initializer_list<Key> keys) {
        for (const Key& key : keys) {
            add(key);
        }
    }

    [[nodiscard]] Keys with(const Key& key) const {
        Keys more = *this;
        more.add(key);
        return more;
    }

    // The value that a column is compared with. Nothing if it is NULL, or there is no such key.
    template <typename T>
    [[nodiscard]] std::optional<T> find(const Column<T>& column) const {
        const Key* key =
            std::find_if(begin(), end(), [&](const Key& each) { return each.column == &column; });
        return key != end() && !key->value.isnull ? std::optional(from_datum<T>(key->value.value))
                                                  : std::nullopt;
    }

    [[nodiscard]] const Key* begin() const { return keys_.data(); }
    [[nodiscard]] const Key* end() const { return keys_.data() + count_; }

private:
    void add(const Key& key) {
        Assert(count_ < kMost);
        keys_[count_++] = key;
    }

    std::array<Key, kMost> keys_{};
    int count_ = 0;
};

// An index that is shared by all roles has role_oid(owner), and a key has the role.
inline bool is_role_oid(Relation index, int column) {
    return index->rd_index->indkey.values[column] == 0;
}

void fill_scan_key(ScanKeyData& filled, Relation index, int column, const Key& key);

}  // namespace recur::table
