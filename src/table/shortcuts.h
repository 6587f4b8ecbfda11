// Lets a scan jump over dead entries, in an index whose last columns give each entry a Place.
// ipc/dead_entries.h says why, and how what one scan finds reaches the others.
#pragma once

#include "ipc/dead_entries.h"
#include "table/binding.h"

namespace recur::table {

// After an entry with these values has been inserted into `index`. It has the name of `ours`, and
// need not have its definition.
void note_entry(const Index& ours, Relation index, const Datum* values, const bool* nulls);

// Follows one scan.
class Shortcuts {
public:
    // Before the scan's snapshot is taken. Null if the index or the keys allow none.
    static Shortcuts* create(const Index& ours, Relation index, const ScanKeyData* keys,
                             int key_count, ScanDirection direction);

    // If not, it only counts dead entries. If so, the scan must show it every version of a row.
    [[nodiscard]] bool is_watched() const { return is_watched_; }

    void after_snapshot();

    void count_dead();

    // These take the row version that the scan is at. True if it should go on with next_keys().
    void pass_live(TupleTableSlot* slot);
    bool pass_dead(TupleTableSlot* slot);

    // A jump takes several index scans, one after the other. This gives the keys of the next, and
    // returns their number, or 0 if the scan has come to its end.
    static constexpr int kMostKeys = 12;
    int next_keys(std::array<ScanKeyData, kMostKeys>& keys);

private:
    Shortcuts(Relation index, int first_column, ScanDirection direction)
        : index_(index),
          first_column_(first_column),
          is_forward_(ScanDirectionIsForward(direction)) {}

    [[nodiscard]] int place_columns() const {
        return IndexRelationGetNumberOfKeyAttributes(index_) - first_column_;
    }
    std::optional<Place> place_of(TupleTableSlot* slot) const;
    [[nodiscard]] Place beside(Place place, bool is_further) const;
    void report(const Place& until);

    Relation index_;
    int first_column_;  // of those that make a Place
    bool is_forward_;
    std::array<ScanKeyData, kMostKeys> keys_{};
    int key_count_ = 0;
    ipc::dead_entries::Known known_{};
    bool is_watched_ = false;

    // The dead entries since the last live one.
    std::optional<Place> from_;
    Place last_{};
    int64 worth_ = 0;
    int64 unreported_ = 0;
    bool is_only_for_us_ = false;
    int deleted_by_us_ = 0;

    Place target_{};
    int scans_left_ = 0;
    bool may_end_in_nulls_ = false;  // a Place of several columns has none
    bool has_nulls_left_ = false;
};

}  // namespace recur::table
