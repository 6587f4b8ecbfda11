// The waits that the launcher and its workers agree on.
#pragma once

#include "base/time.h"

namespace recur {

// Nothing sleeps longer, which covers clock steps and changes that come with no wake-up.
constexpr Duration kLongestSleep = 60s;

// How far ahead of its work a worker is started, when there is room.
constexpr Duration kHeadStart = 1s;

// Neither a lock nor someone else's worker slot announces that it is free, so look this often.
constexpr Duration kBlockedPause = 250ms;

// A new process costs some milliseconds, so a worker with work to do keeps its place this long.
constexpr Duration kShortestTurn = 100ms;

}  // namespace recur
