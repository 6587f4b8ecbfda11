// Refused input, shortened for an error message.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// What SQL_ASCII holds is most often UTF-8.
inline int likely_encoding() {
    return GetDatabaseEncoding() == PG_SQL_ASCII ? PG_UTF8 : GetDatabaseEncoding();
}

// Cuts between characters of the database's encoding.
inline const char* excerpt(std::string_view input) {
    constexpr int kLongest = 100;
    const int size = static_cast<int>(input.size());
    const int encoding = likely_encoding();
    const int kept =
        size <= kLongest ? size : pg_encoding_mbcliplen(encoding, input.data(), size, kLongest);
    return psprintf("%.*s%s", kept, input.data(), kept < size ? "..." : "");
}

}  // namespace recur::pg
