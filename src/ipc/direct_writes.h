// The store keeps some facts about its tables in shared memory, and brings them up to date as it
// writes. SQL that writes the tables directly does not, so its commit gives all those facts new
// names, and the old ones are never found again.
#pragma once

#include "pg/postgres.h"

namespace recur::ipc::direct_writes {

void request_memory();

// This transaction is about to write directly, or has.
void note();

// Whether such facts can be relied on and added to in this transaction. They must be kept up to
// date either way.
bool are_absent();

// What the name of a fact about this table starts from. Nobody can foresee it, so nobody can
// choose two keys with one name.
uint64 seed_for(Oid table);

inline uint64 add_to_name(uint64 name, std::optional<std::string_view> part) {
    return part ? hash_bytes_extended(reinterpret_cast<const unsigned char*>(part->data()),
                                      static_cast<int>(part->size()), name)
                : hash_bytes_uint32_extended(0, ~name);
}

}  // namespace recur::ipc::direct_writes
