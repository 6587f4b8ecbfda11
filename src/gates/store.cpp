#include "gates/store.h"

namespace recur::gates {
namespace {

// Repeats come together, and a review that is done twice does no harm.
constexpr int kReviewsCompared = 16;

std::optional<std::string_view> copied(std::optional<std::string_view> text) {
    return text ? std::optional<std::string_view>(pg::c_string(*text)) : std::nullopt;
}

}  // namespace

void Store::note(const Review& review) {
    const int count = list_length(reviews_);
    for (int i = std::max(reviews_done_, count - kReviewsCompared); i < count; i++) {
        auto* noted = static_cast<Review*>(list_nth(reviews_, i));
        if (noted->watcher == review.watcher && noted->id == review.id &&
            noted->name == review.name && noted->key == review.key) {
            noted->ended_job = noted->ended_job == review.ended_job ? review.ended_job : 0;
            return;
        }
    }
    MemoryContext caller = MemoryContextSwitchTo(memory());
    auto* kept = static_cast<Review*>(palloc(sizeof(Review)));
    *kept = {review.watcher, review.id, copied(review.name), copied(review.key), review.ended_job};
    reviews_ = lappend(reviews_, kept);
    MemoryContextSwitchTo(caller);
}

std::optional<Review> Store::take_note() {
    return has_notes() ? std::optional(*static_cast<Review*>(list_nth(reviews_, reviews_done_++)))
                       : std::nullopt;
}

}  // namespace recur::gates
