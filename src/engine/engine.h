// Opening a store with all the gates and watchers in place.
//
//     engine::with_store([&](gates::Store& store) { gates::insert_job(store, job); });
#pragma once

#include "gates/reviews.h"

namespace recur::engine {

extern const gates::Wiring kWiring;

// False, without calling `action`, if the extension is not installed.
template <typename Action>
bool with_store_if_installed(Action action) {
    return gates::with_new_store(kWiring, action);
}

template <typename Action>
void with_store(Action action) {
    if (!with_store_if_installed(action)) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("extension \"pg_recur\" does not exist"));
    }
}

}  // namespace recur::engine
