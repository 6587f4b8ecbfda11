// The headers that a user mapping adds to its requests.
#pragma once

#include "pg/postgres.h"

namespace recur::http {

struct Header {
    std::string_view name;
    std::string_view value;
};

// A sentence on what is wrong with the option, which repeats no value, or null.
const char* fault_of_headers(const char* json);

// A list of Header. `json` has no fault, or is null for none.
List* parse_headers(const char* json);

template <typename Visit>
void for_each_header(List* headers, Visit visit) {
    ListCell* cell = nullptr;
    foreach (cell, headers) {
        visit(*static_cast<const Header*>(lfirst(cell)));
    }
}

}  // namespace recur::http
