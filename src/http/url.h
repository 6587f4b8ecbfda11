// A request's URL, from a server's `url`, a mapping's `secret_path` and the path in a queue's name.
//
//     https://example.com/hooks  +  T01/x9?code=1  +  digest?day=2
//     https://example.com/hooks/T01/x9/digest?code=1&day=2
//
// Parts are always joined with a slash, and none may have a segment that any server could read as
// "..". So the result cannot leave `url`.
#pragma once

#include <string_view>

namespace recur::http {

// Each returns a sentence on what is wrong, which does not repeat the text, or null.
const char* fault_of_url(std::string_view url);
const char* fault_of_proxy(std::string_view proxy);
const char* fault_of_path(std::string_view path);

// A second query could override the parameters of the first.
const char* fault_of_following(std::string_view url, std::string_view path);

const char* join_url(std::string_view url, std::string_view secret_path, std::string_view path);

}  // namespace recur::http
