// Reads and writes the extension's tables through their indexes, the way PostgreSQL handles its own
// catalogs: no SQL, no plans, no triggers, and the latest committed rows at any isolation level.
//
// No privilege is checked and no identity is assumed. Callers check who may do what.
//
//     with_store([&](Store& store) {
//         auto job = store.first(jobs::by_id, {equal(1, id)});
//         if (job && store.lock(*job, Wait::yes) == Lock::taken) {
//             job->set(jobs::held, true);
//             store.update(*job);
//         }
//     });
#pragma once

#include "table/catalog.h"
#include "table/schema.h"

namespace recur::store {

// A condition on the index column at `position`, counted from 1.
struct Key {
    int position;
    StrategyNumber strategy;  // InvalidStrategy for IS NULL
    Datum value;
};

using Keys = std::initializer_list<Key>;

template <typename T>
Key equal(int position, T value) {
    return {position, BTEqualStrategyNumber, to_datum(value)};
}
template <typename T>
Key at_most(int position, T value) {
    return {position, BTLessEqualStrategyNumber, to_datum(value)};
}
template <typename T>
Key at_least(int position, T value) {
    return {position, BTGreaterEqualStrategyNumber, to_datum(value)};
}
template <typename T>
Key above(int position, T value) {
    return {position, BTGreaterStrategyNumber, to_datum(value)};
}
inline Key is_null(int position) { return {position, InvalidStrategy, 0}; }

enum class Wait : bool { no, yes };
enum class Lock { taken, busy, gone };
enum class Next : bool { stop, go_on };

// A pass over an index under one snapshot, which hides the writes that are made during it.
class Scan {
public:
    Scan(Table table, Relation heap, Relation index, Keys keys, ScanDirection direction);

    // Allocates in the current memory context.
    std::optional<Row> next();
    void end();

private:
    bool fetch_version();

    Table table_;
    MemoryContext memory_ = CurrentMemoryContext;
    ScanDirection direction_;
    Snapshot snapshot_;
    IndexScanDesc scan_;
    TupleTableSlot* slot_;
};

class Store {
public:
    // False if the extension is not installed. An error needs no close().
    bool open();
    void close();

    // Fills this process's caches with what firing and claiming use, so that a due job does not
    // wait for that.
    void warm_up();

    std::optional<Row> first(const Index& index, Keys keys,
                             ScanDirection direction = ForwardScanDirection);

    // `visit` takes a Row& and returns Next. What it allocates is freed after each row.
    template <typename Visit>
    void for_each(const Index& index, Keys keys, Visit visit,
                  ScanDirection direction = ForwardScanDirection) {
        MemoryContext memory =
            AllocSetContextCreate(CurrentMemoryContext, "pg_recur row", ALLOCSET_DEFAULT_SIZES);
        Scan rows = scan(index, keys, direction);
        MemoryContext caller = MemoryContextSwitchTo(memory);
        for (std::optional<Row> row; (row = rows.next()) && visit(*row) == Next::go_on;) {
            MemoryContextReset(memory);
        }
        MemoryContextSwitchTo(caller);
        rows.end();
        MemoryContextDelete(memory);
    }

    // Replaces `row` with its latest version, so check it again. A row that this transaction has
    // changed since it was read counts as gone.
    Lock lock(Row& row, Wait wait);

    void insert(Row& row);

    // False if another transaction got there first, once its fate is known. `keys` are the row's.
    bool insert_unless_taken(Row& row, const Index& unique, Keys keys);

    // These need the row locked.
    void update(Row& row);
    void remove(const Row& row);

    bool same_value(const Row& left, const Row& right, int position);

    // As a value of the table's row type.
    Datum as_composite(const Row& row);

    // Never one that is in use, even on a logical subscriber, whose sequences lag behind.
    int64 next_id(Table table);

private:
    struct OpenTable {
        Relation heap;
        const catalog::TablePlan* plan;
        Relation* indexes;  // opened as needed
        TupleTableSlot* read_slot;
        TupleTableSlot* write_slot;
        Oid sequence;
        int64 last_id;
    };

    OpenTable& open_table(Table table);
    Relation index_relation(OpenTable& table, int position);
    int index_position(const Index& index);
    Scan scan(const Index& index, Keys keys, ScanDirection direction);
    // The greatest value in the first column of an index, whether or not its row is visible.
    int64 highest_key(const Index& index);
    int64 highest_id(Table table);
    bool wait_for_writer(const Index& index, Keys keys);
    TupleTableSlot* checked_slot(OpenTable& table, const Row& row);
    enum class Write { insert, update, summary_update };
    bool add_to_indexes(OpenTable& table, Write write, int may_conflict = -1);
    void finish_write(OpenTable& table, Row& row);

    EState* estate_ = nullptr;
    std::array<OpenTable, kTableCount> tables_{};
};

// False, without calling `action`, if the extension is not installed.
template <typename Action>
bool with_store_if_installed(Action action) {
    Store store;
    if (!store.open()) {
        return false;
    }
    action(store);
    store.close();
    return true;
}

template <typename Action>
void with_store(Action action) {
    if (!with_store_if_installed(action)) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("extension \"pg_recur\" does not exist"));
    }
}

}  // namespace recur::store
