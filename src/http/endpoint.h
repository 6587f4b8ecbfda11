// Where a queue's requests go: the options of a foreign server and of a user mapping.
//
// They are read anew for each request, so a change counts from the next one.
#pragma once

#include "pg/postgres.h"

namespace recur::http {

// Null stands for an option that is not set.
struct Endpoint {
    const char* url;  // the whole of it, with the secret path and the queue's
    const char* method;
    const char* ca_file;
    const char* proxy;

    List* headers;  // of Header
    const char* secret_path;
    const char* signing_secret;
};

// Raises unless the queue names a server that this role may use, and a path within its url.
void check_queue(const char* queue, Oid owner);

// For a queue that has been checked.
Endpoint endpoint_for(const char* queue, Oid owner);

// The default, if no server has that name. Its jobs then start, and fail.
int max_requests_of(const char* name);

// Raises 22023 for an option that is unknown, bad or missing. No error repeats a value.
void validate_options(List* options, Oid catalog);

}  // namespace recur::http
