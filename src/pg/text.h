// SQL text as string views, and back.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// The view lives as long as the datum, or the current memory context if it had to be detoasted.
inline std::string_view text_view(Datum datum) {
    const text* value = DatumGetTextPP(datum);
    return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

inline Datum text_datum(std::string_view view) {
    return PointerGetDatum(cstring_to_text_with_len(view.data(), static_cast<int>(view.size())));
}

inline char* c_string(std::string_view view) { return pnstrdup(view.data(), view.size()); }

}  // namespace recur::pg
