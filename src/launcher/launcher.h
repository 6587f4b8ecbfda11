// The one static worker. It connects to no database, and starts the workers that do.
#pragma once

namespace recur::launcher {

void register_launcher();

}  // namespace recur::launcher
