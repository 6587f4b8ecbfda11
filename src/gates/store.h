// A store that also knows the gates, and which reviews its writes have left to be done.
// engine/engine.h opens one.
#pragma once

#include "gates/gate.h"

namespace recur::gates {

class Store : public table::Store {
public:
    explicit Store(const Wiring& wiring) : wiring_(wiring) {}

    [[nodiscard]] const Wiring& wiring() const { return wiring_; }

    // Has the review done before the store closes. Many jobs that end together share one.
    void note(const Review& review);

    std::optional<Review> take_note();

    [[nodiscard]] bool has_notes() const { return reviews_done_ < list_length(reviews_); }

    // For the scheduler, which serves everyone: a long review then leaves its rest to a request.
    void hurry(Duration limit) { deadline_ = pg::steady_now() + limit; }
    void hurry_like(const Store& other) { deadline_ = other.deadline_; }
    [[nodiscard]] bool is_in_a_hurry() const { return deadline_.has_value(); }
    [[nodiscard]] bool is_out_of_time() const {
        return deadline_ && *deadline_ <= pg::steady_now();
    }

    // For a loop over jobs, which gets some done however late it begins.
    [[nodiscard]] bool must_pause_after(int64 jobs) const {
        return jobs > 0 && jobs % 64 == 0 && is_out_of_time();
    }

private:
    const Wiring& wiring_;
    std::optional<SteadyTime> deadline_;
    List* reviews_ = NIL;
    int reviews_done_ = 0;
};

// Calls `visit` with kUnblocked, and with each word of the gates behind the one that has `word`. A
// job which that gate has let through has one of those.
template <typename Visit>
void for_each_word_behind(const Store& store, Blocker word, Visit visit) {
    visit(kUnblocked);
    const Span<const Gate*> all = store.wiring().gates;
    const auto has_word = [&](const Gate* gate) {
        return std::count(gate->words.begin(), gate->words.end(), word) > 0;
    };
    std::for_each(
        std::find_if(all.begin(), all.end(), has_word) + 1, all.end(),
        [&](const Gate* later) { std::for_each(later->words.begin(), later->words.end(), visit); });
}

inline bool is_held_in_front(const Store& store, const Gate& gate, const Row& job) {
    const Span<const Gate*> all = store.wiring().gates;
    return job.get(job::held) &&
           std::any_of(all.begin(), std::find(all.begin(), all.end(), &gate),
                       [&](const Gate* earlier) { return earlier->holds(job); });
}

// Where a pass over some due work stopped.
struct ScanEnd {
    WallTime next_at = kNever;   // when the first row that it left is due
    bool passed_locked = false;  // a rollback wakes nobody, so look again soon
    bool is_more_left = false;   // it stopped at the end of its batch

    void merge(const ScanEnd& other) {
        next_at = std::min(next_at, other.next_at);
        passed_locked = passed_locked || other.passed_locked;
        is_more_left = is_more_left || other.is_more_left;
    }
};

}  // namespace recur::gates
