// Many requests at once, on libcurl's multi interface.
//
// A WaitEventSet cannot drop a socket, so libcurl's sockets are in an epoll set, and the worker
// waits for that. Nothing that libcurl calls may palloc or ereport.
#pragma once

#include "pg/queue_service.h"

#include <curl/curl.h>

namespace recur::http {

struct Transfer {
    CURL* handle;
    bool* is_done;  // set at its end

    // What has come. The body is cut at `capacity`, which ends the transfer.
    char* body;  // from malloc(), until stop()
    size_t capacity;
    size_t size;
    bool is_cut;
    size_t header_bytes;
    std::array<char, 64> retry_after;

    CURLcode result;
    std::array<char, CURL_ERROR_SIZE> error;
};

template <typename Value>
void set_option(CURL* handle, CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(handle, option, value); code != CURLE_OK) {
        elog(ERROR, "libcurl refused option %d: %s", option, curl_easy_strerror(code));
    }
}

namespace transfers {

pg::QueueService::Opened open();

// `describe` sets what is particular to the request. Nothing is sent before advance().
void start(Transfer& transfer, void (*describe)(CURL* handle, void* argument), void* argument);

// Sends and receives what it can without waiting. Says how soon libcurl's next timer runs out.
Duration advance();

void stop(Transfer& transfer);

}  // namespace transfers
}  // namespace recur::http
