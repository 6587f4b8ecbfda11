// Taking a user mapping's secrets out of what a server sends back.
//
// An echo is seldom exact: "Bearer a/b+c" comes back as "a\/b%2Bc", or in JSON within JSON. So each
// secret and its longer words are sought in the text as it is, and again after each of a few rounds
// of undoing the escapes of JSON, URLs and HTML. Letter case does not count.
#pragma once

#include "http/endpoint.h"

namespace recur::http {

struct Secrets {
    List* texts = NIL;  // C strings, in lower case

    // How far a secret may reach beyond the place where it begins, once it has been escaped.
    size_t reach = 0;
};

Secrets secrets_of(const Endpoint& endpoint);

// The first `length` bytes of `text`, with "[redacted]" for each secret that begins in them.
std::string_view redact(const Secrets& secrets, std::string_view text, size_t length);

}  // namespace recur::http
