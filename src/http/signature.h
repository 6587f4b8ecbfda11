// Symmetric signatures of the Standard Webhooks specification.
//
// `secrets` is one secret, or several with spaces between them while one replaces another. Each is
// base64, and may have "whsec_" in front.
#pragma once

#include <string_view>

namespace recur::http {

// A sentence on what is wrong, or null.
const char* fault_of_signing_secrets(std::string_view secrets);

// The value of the header webhook-signature.
const char* sign(std::string_view secrets, const char* id, const char* timestamp,
                 std::string_view body);

}  // namespace recur::http
