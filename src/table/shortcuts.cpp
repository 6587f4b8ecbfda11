#include "table/shortcuts.h"

#include "ipc/direct_writes.h"
#include "table/keys.h"

namespace recur::table {
namespace {

namespace dead_entries = ipc::dead_entries;

// Fewer dead entries cost about as much as a jump.
constexpr int64 kWorthReporting = 16;

// A long walk reports as it goes, while the log of inserts still reaches back to its start.
constexpr int64 kLongWalk = 512;

// The first few rows that this transaction has deleted count as live. Otherwise each would make the
// stretch beside it of no use to the others.
constexpr int kFewDeleted = 8;

int first_place_column(const Index& ours, Relation index) {
    return IndexRelationGetNumberOfKeyAttributes(index) - ours.place_columns;
}

int64 as_number(Relation index, int column, Datum value) {
    const int length = TupleDescAttr(RelationGetDescr(index), column)->attlen;
    return length == sizeof(int64)   ? DatumGetInt64(value)
           : length == sizeof(int32) ? DatumGetInt32(value)
                                     : DatumGetChar(value);
}

// `value_of` takes the number of one of the leading columns.
template <typename Value>
uint64 name_of_range(const Index& ours, Relation index, Value value_of) {
    using ipc::direct_writes::add_to_name;
    uint64 name = add_to_name(ipc::direct_writes::seed_for(index->rd_index->indrelid), ours.name);
    for (int column = 0; column < first_place_column(ours, index); column++) {
        const NullableDatum datum = value_of(column);
        if (datum.isnull) {
            name = add_to_name(name, std::nullopt);
        } else if (TupleDescAttr(RelationGetDescr(index), column)->attbyval) {
            const int64 number = as_number(index, column, datum.value);
            name = add_to_name(name, {{reinterpret_cast<const char*>(&number), sizeof(number)}});
        } else if (TupleDescAttr(RelationGetDescr(index), column)->attlen == -1) {
            name = add_to_name(name, pg::text_view(datum.value));
        }
    }
    return name;
}

// NULL sorts behind every stretch, and has no place.
template <typename Value>
std::optional<Place> place_from(Relation index, int first_column, Value value_of) {
    Place place{};
    for (int column = first_column; column < IndexRelationGetNumberOfKeyAttributes(index);
         column++) {
        const NullableDatum datum = value_of(column);
        if (datum.isnull) {
            return std::nullopt;
        }
        place[column - first_column] = as_number(index, column, datum.value);
    }
    return place;
}

bool is_equality(const ScanKeyData& key) {
    return key.sk_strategy == BTEqualStrategyNumber || (key.sk_flags & SK_SEARCHNULL) != 0;
}

bool is_deleted_by_us(TupleTableSlot* slot) {
    HeapTupleHeader header = ExecFetchSlotHeapTuple(slot, false, nullptr)->t_data;
    return (header->t_infomask & HEAP_XMAX_INVALID) == 0 &&
           TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(header));
}

}  // namespace

void note_entry(const Index& ours, Relation index, const Datum* values, const bool* nulls) {
    if (first_place_column(ours, index) < 0) {
        return;
    }
    const auto value_of = [&](int column) { return NullableDatum{values[column], nulls[column]}; };
    if (const auto place = place_from(index, first_place_column(ours, index), value_of)) {
        dead_entries::note_insert(name_of_range(ours, index, value_of), *place);
    }
}

Shortcuts* Shortcuts::create(const Index& ours, Relation index, const ScanKeyData* keys,
                             int key_count, ScanDirection direction) {
    const int leading = first_place_column(ours, index);
    if (ours.place_columns == 0 || key_count < leading || !ipc::direct_writes::are_absent()) {
        return nullptr;
    }
    // The keys must leave out no entry between two that they match.
    for (int i = 0; i < key_count; i++) {
        const bool is_bound = i >= leading && keys[i].sk_attno == keys[key_count - 1].sk_attno &&
                              keys[i].sk_attno <= (i == 0 ? 1 : keys[i - 1].sk_attno + 1);
        if (!(is_equality(keys[i]) && keys[i].sk_attno == i + 1) && !is_bound) {
            return nullptr;
        }
    }
    auto* self = new (palloc(sizeof(Shortcuts))) Shortcuts(index, leading, direction);
    self->key_count_ = key_count;
    self->may_end_in_nulls_ = self->is_forward_ && key_count == leading && ours.place_columns == 1;
    std::copy_n(keys, key_count, self->keys_.begin());
    const uint64 range = name_of_range(ours, index, [&](int column) {
        return NullableDatum{keys[column].sk_argument, (keys[column].sk_flags & SK_ISNULL) != 0};
    });
    self->is_watched_ = dead_entries::read(range, self->known_);
    self->known_.range = range;
    return self;
}

// What was dead before the snapshot is dead to it, but it also sees the inserts since.
void Shortcuts::after_snapshot() {
    if (is_watched_) {
        dead_entries::catch_up(known_);
    }
}

void Shortcuts::count_dead() {
    if (++worth_ == 2 * kWorthReporting) {
        dead_entries::watch(known_.range);
    }
}

std::optional<Place> Shortcuts::place_of(TupleTableSlot* slot) const {
    return place_from(index_, first_column_, [&](int column) {
        NullableDatum datum{};
        datum.value = slot_getattr(slot, index_->rd_index->indkey.values[column], &datum.isnull);
        return datum;
    });
}

Place Shortcuts::beside(Place place, bool is_further) const {
    int64& last = place[place_columns() - 1];
    if (is_further == is_forward_) {
        last += static_cast<int>(last < PG_INT64_MAX);
    } else {
        last -= static_cast<int>(last > PG_INT64_MIN);
    }
    return place;
}

void Shortcuts::report(const Place& until) {
    if (unreported_ >= kWorthReporting) {
        dead_entries::report(known_, {std::min(*from_, until), std::max(*from_, until), worth_},
                             is_only_for_us_);
        unreported_ = 0;
    }
}

void Shortcuts::pass_live(TupleTableSlot* slot) {
    const auto place = place_of(slot);
    report(place.value_or(last_));
    from_ = place;
    worth_ = unreported_ = 0;
    is_only_for_us_ = false;
}

bool Shortcuts::pass_dead(TupleTableSlot* slot) {
    const auto place = place_of(slot);
    const bool is_ours = is_deleted_by_us(slot);
    const Stretch* ours = place ? known_.for_us.find(*place) : nullptr;
    if (!place || (is_ours && ours == nullptr && ++deleted_by_us_ <= kFewDeleted)) {
        pass_live(slot);
        return false;
    }
    // Another version may come at the same place, and be live.
    if (unreported_ >= kLongWalk) {
        report(*place);
    }
    from_ = from_ ? from_ : beside(*place, false);
    last_ = *place;
    is_only_for_us_ = is_only_for_us_ || is_ours || ours != nullptr;
    const Stretch* known = ours != nullptr ? ours : known_.for_all.find(*place);
    worth_ += known != nullptr ? known->worth : 1;
    // Two jumps in a row are worth making one.
    unreported_ += known != nullptr ? kWorthReporting / 2 : 1;
    if (known != nullptr) {
        target_ = is_forward_ ? known->before : known->after;
        scans_left_ = place_columns();
        has_nulls_left_ = may_end_in_nulls_;
    }
    return known != nullptr;
}

// From (a, b) on means: a and at least b, and then above a. No comparison finds NULL, which
// sorts last.
int Shortcuts::next_keys(std::array<ScanKeyData, kMostKeys>& keys) {
    if (scans_left_ == 0 && std::exchange(has_nulls_left_, false)) {
        keys = keys_;
        fill_scan_key(keys[key_count_], index_, first_column_,
                      {nullptr, BTEqualStrategyNumber, {0, true}});
        return key_count_ + 1;
    }
    if (scans_left_ == 0) {
        if (is_watched_) {
            report(beside(last_, true));
        }
        return 0;
    }
    const bool is_first = scans_left_-- == place_columns();
    const StrategyNumber beyond =
        is_forward_ ? (is_first ? BTGreaterEqualStrategyNumber : BTGreaterStrategyNumber)
                    : (is_first ? BTLessEqualStrategyNumber : BTLessStrategyNumber);
    keys = keys_;
    int count = key_count_;
    for (int i = 0; i <= scans_left_; i++) {
        fill_scan_key(keys[count++], index_, first_column_ + i,
                      {nullptr,
                       i < scans_left_ ? StrategyNumber{BTEqualStrategyNumber} : beyond,
                       {Int64GetDatum(target_[i]), false}});
    }
    std::sort(keys.begin(), keys.begin() + count,
              [](const ScanKeyData& left, const ScanKeyData& right) {
                  return left.sk_attno < right.sk_attno;
              });
    return count;
}

}  // namespace recur::table
