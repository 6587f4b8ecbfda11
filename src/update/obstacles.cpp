#include "update/obstacles.h"

#include "ipc/segment.h"

namespace recur::update {
namespace {

struct Obstacles {
    static constexpr const char* kName = "pg_recur updates";

    // With more databases in trouble, the oldest entry is lost until that scheduler's next try.
    std::array<Obstacle, 128> entries;
    size_t noted;

    void set_up() {}

    Obstacle* find() {
        auto* found = std::find_if(entries.begin(), entries.end(), [](const Obstacle& each) {
            return each.database == MyDatabaseId;
        });
        return found != entries.end() ? found : nullptr;
    }
};

using Shared = ipc::Segment<Obstacles>;

}  // namespace

void request_memory() { Shared::request(); }

bool note_obstacle(const char* text) {
    Obstacle obstacle{MyDatabaseId, pg::steady_now(), {}};
    memcpy(obstacle.text.data(), text,
           pg_mbcliplen(text, static_cast<int>(strlen(text)), obstacle.text.size() - 1));
    bool is_news = true;
    Shared::with_lock([&](Obstacles& locked) {
        if (Obstacle* known = locked.find()) {
            is_news = std::exchange(known->text, obstacle.text) != obstacle.text;
        } else {
            locked.entries[locked.noted++ % locked.entries.size()] = obstacle;
        }
    });
    return is_news;
}

void forget_obstacle() {
    Shared::with_lock([](Obstacles& locked) {
        if (Obstacle* known = locked.find()) {
            *known = {};
        }
    });
}

std::optional<Obstacle> find_obstacle() {
    std::optional<Obstacle> found;
    Shared::with_lock([&](Obstacles& locked) {
        if (const Obstacle* known = locked.find()) {
            found = *known;
        }
    });
    return found;
}

}  // namespace recur::update
