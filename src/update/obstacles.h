// Why a database's scheduler has not updated it yet. That is kept in shared memory, so that a call
// can name it, and so that the next scheduler does not log it again.
#pragma once

#include "pg/clock.h"

namespace recur::update {

struct Obstacle {
    Oid database;
    SteadyTime since;            // when the first try failed
    std::array<char, 512> text;  // goes after "the update", as in "is held up by process 42"
};

void request_memory();

// These concern the current database. True if the obstacle is news.
bool note_obstacle(const char* text);
void forget_obstacle();
std::optional<Obstacle> find_obstacle();

}  // namespace recur::update
