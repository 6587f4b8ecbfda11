// One pass over a table's old rows, in batches. A batch starts where the last one ended, so none
// walks over rows that are already deleted, however long an old snapshot keeps them.
//
// A *sweep* goes through the table's blocks in order, in all partitions at once. It needs no index,
// and is also quicker than one when many rows are old. Otherwise the pass goes *by value*, along
// the index, and sweeps only the blocks of a value that more rows share than a batch holds.
//
// A batch that meets a lock or a constraint is rolled back and halved, until the row in question is
// alone and can be passed over. A quick batch is followed by a larger one.
#pragma once

#include "purge/old_rows.h"

namespace recur::purge {

// All that is carried from one slice to the next. Its flags are numbers too, to be stored alike.
struct Position {
    int64 by_value = 0;
    int64 value = 0;         // by value: rows below it are done
    int64 place = 0;         // in a sweep: rows before it are done
    int64 end_place = 0;     // by value: not 0 during the sweep for `value`
    int64 batch_rows = 16;   // the most that a batch deletes
    int64 batch_blocks = 1;  // in a sweep: how far a batch looks for them
    int64 stride = 1;        // by value: the same, in rows

    // What this pass has met.
    int64 deleted = 0;
    int64 locked = 0;
    int64 refused = 0;  // by a constraint
    int64 spared = 0;   // by a trigger or a policy

    int64 insists = 0;  // a constraint's error ends the job
};

class Pass {
public:
    Pass(const OldRows& rows, const pg::Storage& storage, Position& position)
        : rows_(rows), storage_(storage), at_(position) {}

    // Chooses how to go, for the first pass.
    void begin();

    // Goes back to the start, for another.
    void rewind();

    // Does one batch. False when the pass has reached its end.
    bool advance();

    // How many subtransactions it has committed.
    [[nodiscard]] int batches() const { return batches_; }

private:
    bool advance_by_value();
    bool sweep(std::optional<Stretch> values, Place end);
    int64 timed_count(const Span& span);
    bool remove(const Span& span, int64 count);

    const OldRows& rows_;
    const pg::Storage& storage_;
    Position& at_;

    int batches_ = 0;
    bool has_met_lock_ = false;
    Duration counting_ = 0s;  // the last count
    Duration quickest_count_ = Duration::max();
};

}  // namespace recur::purge
