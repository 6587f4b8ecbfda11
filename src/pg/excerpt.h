// Refused input, shortened for an error message.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Cuts between characters of the database's encoding.
inline const char* excerpt(std::string_view input) {
    constexpr int kLongest = 100;
    const int size = static_cast<int>(input.size());
    const int kept = pg_mbcliplen(input.data(), size, kLongest);
    return psprintf("%.*s%s", kept, input.data(), kept < size ? "..." : "");
}

}  // namespace recur::pg
