// Reads and writes the extension's tables through their indexes, the way PostgreSQL handles its own
// catalogs: no SQL, no plans, no triggers, and the latest committed rows at any isolation level.
//
// It knows no policy, checks no privilege and assumes no identity. Callers check who may do what.
//
//     with_store([&](Store& store) {
//         auto limit = store.first(limit::by_name, {equal(limit::name, name)});
//         if (limit && store.lock(*limit, Wait::yes) == Lock::taken) {
//             limit->set(limit::rate, 10);
//             store.update(*limit);
//         }
//     });
#pragma once

#include "table/binding.h"
#include "table/catalog.h"
#include "table/keys.h"

namespace recur::table {

enum class Wait : bool { no, yes };
enum class Lock { taken, busy, gone };
enum class Next : bool { stop, go_on };

// Which rows a scan returns, and in what order.
struct View {
    ScanDirection direction = ForwardScanDirection;
    bool with_uncommitted = false;  // also those that are arriving, and each with its Presence
    Snapshot snapshot = nullptr;    // by default, what is committed when the scan begins
};

constexpr View kBackward{BackwardScanDirection};
constexpr View kWithUncommitted{ForwardScanDirection, true};

class Shortcuts;

// A pass over an index under one snapshot, which hides the writes that are made during it.
class Scan {
public:
    Scan(const Index& index, const Binding* binding, Relation heap, Relation index_relation,
         ScanKeyData* keys, int key_count, const View& view);

    // Allocates in the current memory context.
    std::optional<Row> next();
    void end();

private:
    [[nodiscard]] bool is_watched() const;
    bool fetch_version();
    bool jump();
    std::optional<Presence> next_live_version();
    [[nodiscard]] std::optional<Presence> presence() const;

    Table table_{};
    const Binding* binding_ = nullptr;
    MemoryContext memory_ = CurrentMemoryContext;
    View view_;
    Shortcuts* shortcuts_ = nullptr;
    IndexScanDesc scan_ = nullptr;
    TupleTableSlot* slot_ = nullptr;
};

class Store {
public:
    // False if the extension is not installed. An error needs no close().
    bool open();
    void close();

    // Fills this process's caches with what firing and claiming use, so that a due job does not
    // wait for that.
    void warm_up();

    std::optional<Row> first(const Index& index, const Keys& keys, const View& view = {});

    // Whichever row is now at a place where one was, which may be another after VACUUM FULL.
    std::optional<Row> fetch(Table table, ItemPointerData place);

    // `visit` takes a Row& and returns Next. What it allocates is freed after each row.
    template <typename Visit>
    void for_each(const Index& index, const Keys& keys, Visit visit, const View& view = {}) {
        MemoryContext memory = new_row_memory();
        Scan rows = scan(index, keys, view);
        MemoryContext caller = MemoryContextSwitchTo(memory);
        for (std::optional<Row> row; (row = rows.next()) && visit(*row) == Next::go_on;) {
            MemoryContextReset(memory);
        }
        MemoryContextSwitchTo(caller);
        rows.end();
        MemoryContextDelete(memory);
    }

    // Calls `visit` with `keys` and one more, for each value that the index's next column has. It
    // reads no rows, so it also finds values whose rows have all gone.
    template <typename Visit>
    void for_each_value(const Index& index, const Keys& keys, const AnyColumn& column,
                        Visit visit) {
        MemoryContext memory = new_row_memory();
        MemoryContext previous = new_row_memory();
        MemoryContext caller = MemoryContextSwitchTo(memory);

        for (std::optional<Key> key; (key = next_value(index, keys, column, key));) {
            visit(keys.with(*key));
            std::swap(memory, previous);
            MemoryContextReset(memory);
            MemoryContextSwitchTo(memory);
        }
        MemoryContextSwitchTo(caller);
        MemoryContextDelete(memory);
        MemoryContextDelete(previous);
    }

    // One step of that: the value after `previous`, or the first.
    std::optional<Key> next_value(const Index& index, const Keys& keys, const AnyColumn& column,
                                  const std::optional<Key>& previous);

    // Replaces `row` with its latest version, so check it again. A row that this transaction has
    // changed since it was read counts as gone.
    Lock lock(Row& row, Wait wait);

    // Locks only the version that was read, which is gone if anyone has changed it since.
    Lock lock_version(const Row& row, Wait wait, LockTupleMode mode = LockTupleNoKeyExclusive);

    // Whether an open transaction had already changed the version when it was read. Far cheaper
    // than trying to lock it, and true of every job that another worker is just claiming.
    bool is_being_changed(const Row& row);

    // Who held the row that was last found busy. Invalid if several do.
    [[nodiscard]] TransactionId blocker() const { return blocker_; }

    void insert(Row& row);

    // Waits for a transaction that is inserting a row with these keys. False if there is no row.
    bool wait_for_writer(const Index& unique, const Keys& keys);

    // False, without waiting, if the index may hold the row's key.
    bool try_insert(Row& row, const Index& unique);

    // False if another transaction got there first, once its fate is known. `keys` are the row's.
    bool insert_unless_taken(Row& row, const Index& unique, const Keys& keys) {
        return !wait_for_writer(unique, keys) && try_insert(row, unique);
    }

    // These need the row locked.
    void update(Row& row);
    void remove(const Row& row);

    // For a row that has just been read and is not locked, which spares a record in the WAL. False,
    // with nothing written, if another transaction has locked or changed it.
    bool try_update(Row& row, Wait wait);

    // Waits for each row's lock.
    void remove_all(const Index& index, const Keys& keys);

    // A copy of a row as it was read, that lives in `memory`.
    Row copy(const Row& row, MemoryContext memory);

    // Fetches its toasted values, for a row that is used after the store has closed.
    void detoast(Row& row);

    // In the table's row type.
    HeapTuple as_tuple(const Row& row);

    // Never one that is in use, even on a logical subscriber, whose sequences lag behind.
    int64 next_id(Table table);

    // Whether writing a row can raise for a reason of the DBA's making, as in an expression index.
    bool runs_foreign_code(Table table) { return open_table(table).binding->runs_foreign_code; }

    // The same for an update that changes only these columns.
    bool runs_foreign_code(Table table, Span<AnyColumn> changed);

protected:
    // Lasts as long as the store is open.
    [[nodiscard]] MemoryContext memory() const { return estate_->es_query_cxt; }

private:
    struct OpenIndex {
        Relation relation;
        IndexInfo* info;  // with its predicate and expressions compiled
    };

    struct OpenTable {
        Relation heap;
        Binding* binding;
        OpenIndex* indexes;  // opened as needed
        ExprState** checks;  // those that the binding has not compiled
        TupleTableSlot* read_slot;
        TupleTableSlot* write_slot;
        Oid sequence;
        int64 last_id;
    };

    struct Search {
        OpenTable* table = nullptr;
        Relation index = nullptr;
        std::array<ScanKeyData, Keys::kMost> keys;
        int key_count = 0;
    };

    static MemoryContext new_row_memory();
    OpenTable& open_table(Table table);
    Relation index_relation(OpenTable& table, int position);
    IndexInfo* index_info(OpenTable& table, int position);
    int index_position(const Index& index);
    Search prepare_search(const Index& index, const Keys& keys);
    Scan scan(const Index& index, const Keys& keys, const View& view);

    std::optional<NullableDatum> first_value(const Index& index, const Keys& keys,
                                             const AnyColumn& column, ScanDirection direction);

    int64 highest_id(Table table);
    Lock lock_tuple(OpenTable& table, ItemPointerData& tid, Wait wait, LockTupleMode mode,
                    uint8 flags);
    TupleTableSlot* filled_slot(OpenTable& table, const Row& row);
    TupleTableSlot* checked_slot(OpenTable& table, const Row& row);
    enum class Write { insert, update, summary_update };
    bool add_to_indexes(OpenTable& table, Write write, HeapTuple before = nullptr,
                        int may_conflict = -1);
    bool write_version(Row& row, Wait wait);
    void finish_write(OpenTable& table, Row& row);

    EState* estate_ = nullptr;
    TransactionId blocker_ = InvalidTransactionId;
    std::array<OpenTable, kTableCount> tables_{};
};

// For two scans that must agree. A row that moves between their ranges is seen by exactly one.
template <typename Action>
void with_one_snapshot(Action action) {
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    action(snapshot);
    UnregisterSnapshot(snapshot);
}

// For index_getnext_tid(), or a scan of a kind that Scan does not offer.
IndexScanDesc begin_index_scan(Relation heap, Relation index, Snapshot snapshot, ScanKeyData* keys,
                               int key_count, bool wants_values = false);

// Copies a tuple out of `slot`.
void read_row(const Binding& binding, TupleTableSlot* slot, Row& row);

}  // namespace recur::table
