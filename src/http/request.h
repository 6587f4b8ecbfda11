// What is sent for a job.
#pragma once

#include "http/secrets.h"
#include "http/transfers.h"

namespace recur::http {

// A longer body is cut.
constexpr size_t kLongestBody = size_t{64} * 1024;

struct Request {
    Endpoint endpoint;
    Secrets secrets;  // those that it was sent with, whatever the mapping says by now
    Duration timeout;
    bool may_repeat;
    const char* body;  // null for none
    curl_slist* headers;
    Transfer transfer;
};

// All of it lives in the current memory context.
Request* start_request(pg::Delivery& delivery);

}  // namespace recur::http
