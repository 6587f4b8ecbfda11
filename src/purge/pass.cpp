#include "purge/pass.h"

namespace recur::purge {
namespace {

// From this share of old rows on, reading the whole table costs no more than deleting them.
constexpr double kShareForSweep = 0.05;

constexpr Duration kBatchTime = 50ms;
constexpr int64 kMostBatchRows = 50000;
constexpr int64 kMostGrowth = 4;

// Long enough for an ordinary transaction. A lock that has outlasted it is likely to be met again.
constexpr const char* kPatience = "50ms";
constexpr const char* kImpatience = "2ms";

}  // namespace

void Pass::begin() {
    at_.by_value =
        static_cast<int64>(storage_.indexed == storage_.tables && rows_.share() < kShareForSweep);
    rewind();
}

void Pass::rewind() { at_ = {at_.by_value, rows_.least_value(), 0, 0, at_.batch_rows}; }

bool Pass::advance() {
    if (at_.by_value != 0 && storage_.indexed < storage_.tables) {
        at_.by_value = at_.place = 0;
    }
    return at_.by_value != 0 ? advance_by_value() : sweep(std::nullopt, kLastPlace);
}

bool Pass::advance_by_value() {
    const int64 next_value = rows_.value_after(at_.value);
    if (at_.end_place != 0) {
        if (!sweep(Stretch{at_.value, next_value}, at_.end_place)) {
            at_.end_place = 0;
            at_.value = next_value;
        }
        return true;
    }
    const int64 stride = std::max(at_.stride, at_.batch_rows);
    const int64 end = rows_.value_ahead(at_.value, stride).value_or(rows_.cutoff());
    if (end > at_.value) {
        const Span span{Stretch{at_.value, end}, std::nullopt};
        const int64 count = timed_count(span);
        // The stride grows over rows that only_where keeps, which says nothing of what a delete
        // costs.
        const bool fits = count <= at_.batch_rows || stride == at_.batch_rows;
        const bool is_done = fits && remove(span, count);
        at_.value = is_done ? end : at_.value;
        at_.stride = std::min({stride * at_.batch_rows / std::max<int64>(count, 1),
                               is_done ? stride * 2 : stride / 2, kMostBatchRows});
    } else if (const auto places = end < rows_.cutoff() ? rows_.places_of(end) : std::nullopt) {
        at_.place = places->from;
        at_.end_place = places->to;
    }
    return at_.value < rows_.cutoff();
}

bool Pass::sweep(std::optional<Stretch> values, Place end) {
    const int64 block = at_.place >> kOffsetBits;
    const int64 end_block = block + at_.batch_blocks;
    // The last batch takes in what the table has grown by.
    const Place to =
        end_block < storage_.most_blocks ? std::min(end_block << kOffsetBits, end) : end;
    Span span{values, Stretch{at_.place, to}};
    const int64 count = timed_count(span);

    // Aims a little low, since cutting a batch short takes a sort.
    const int64 fitting = at_.batch_blocks * at_.batch_rows * 7 / (8 * std::max<int64>(count, 1));
    const bool is_quick = counting_ < std::max(kBatchTime / 2, quickest_count_ * 2);
    at_.batch_blocks = std::clamp<int64>(
        std::min(fitting + (count == 0 ? at_.batch_blocks : 0), storage_.most_blocks), 1,
        is_quick ? at_.batch_blocks * kMostGrowth : at_.batch_blocks - at_.batch_blocks / 4);

    if (count > at_.batch_rows) {
        span.places->to = rows_.place_ahead(span, at_.batch_rows).value_or(to);
    }
    if (span.places->to == at_.place) {
        // More partitions have a row at this place than a batch holds.
        span.places->to++;
        List* partitions = rows_.partitions_in(span);
        ListCell* cell = nullptr;
        foreach (cell, partitions) {
            remove({values, span.places, lfirst_oid(cell)}, 1);
        }
    } else if (!remove(span, std::min(count, at_.batch_rows))) {
        return true;
    }
    at_.place = span.places->to;
    return at_.place < end;
}

int64 Pass::timed_count(const Span& span) {
    const SteadyTime start = pg::steady_now();
    const int64 count = rows_.count(span);
    counting_ = pg::steady_now() - start;
    quickest_count_ = std::min(quickest_count_, counting_);
    return count;
}

// False if the span is to be tried again, in smaller parts.
bool Pass::remove(const Span& span, int64 count) {
    if (count == 0) {
        return true;
    }
    const SteadyTime start = pg::steady_now();
    const Deletion deletion =
        rows_.remove(span, has_met_lock_ ? kImpatience : kPatience, at_.insists != 0);
    if (deletion.outcome != Deletion::done) {
        has_met_lock_ = has_met_lock_ || deletion.outcome == Deletion::met_lock;
        at_.batch_rows = std::max<int64>(count / 2, 1);
        (deletion.outcome == Deletion::met_lock ? at_.locked : at_.refused) += count == 1 ? 1 : 0;
        return count == 1;
    }
    batches_++;
    at_.deleted += deletion.rows;
    at_.spared += deletion.rows == 0 ? count : 0;

    // Planning and finding the rows took as long for the count, and smaller batches would not help.
    const Duration deleting = std::max<Duration>(pg::steady_now() - start - counting_, 1us);
    const int64 fitting = count * std::max(kBatchTime, counting_) / deleting;
    if (fitting < count || fitting > at_.batch_rows) {
        at_.batch_rows =
            std::clamp<int64>(fitting, 1, std::min(at_.batch_rows * 2, kMostBatchRows));
    }
    return true;
}

}  // namespace recur::purge
