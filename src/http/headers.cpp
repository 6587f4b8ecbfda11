#include "http/headers.h"

#include "http/bytes.h"
#include "pg/subtransaction.h"

namespace recur::http {
namespace {

constexpr size_t kLongest = 16384;

// Any role that may use a server may write its own mapping for it. So a mapping cannot say where
// the request goes, to the server or to a proxy in front of it, nor where it ends, nor pass as us.
bool is_reserved(std::string_view given) {
    // To a CGI program and its heirs, an underscore is a hyphen.
    char* name = pnstrdup(given.data(), given.size());
    std::replace(name, name + given.size(), '_', '-');
    const auto names = {"Host",
                        "Forwarded",
                        "X-Host",
                        "X-Original-Host",
                        "X-Original-URL",
                        "X-Rewrite-URL",
                        "Content-Length",
                        "Transfer-Encoding",
                        "Connection",
                        "Upgrade",
                        "Expect",
                        "TE",
                        "Trailer",
                        "Keep-Alive",
                        "Idempotency-Key",
                        "webhook-id",
                        "webhook-timestamp",
                        "webhook-signature"};
    const auto families = {"X-Forwarded-", "X-HTTP-Method", "X-Method-Override", "Proxy-",
                           "Recur-"};
    return std::any_of(names.begin(), names.end(),
                       [&](const char* each) { return same_word(name, each); }) ||
           std::any_of(families.begin(), families.end(),
                       [&](const char* each) { return starts_with(name, each); });
}

// RFC 9110, section 5.6.2.
bool is_token(std::string_view name) {
    return !name.empty() && all_are(name, [](char letter) {
        return is_printable(letter) &&
               (isalnum(letter) != 0 || strchr("!#$%&'*+-.^_`|~", letter) != nullptr);
    });
}

// False if it is anything but an object of strings.
bool read_object(const char* json, List*& headers) {
    Jsonb* object = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json)));
    if (!JB_ROOT_IS_OBJECT(object)) {
        return false;
    }
    JsonbIterator* members = JsonbIteratorInit(&object->root);
    JsonbValue item;
    std::string_view name;
    for (JsonbIteratorToken token;
         (token = JsonbIteratorNext(&members, &item, true)) != WJB_DONE;) {
        if (token != WJB_KEY && token != WJB_VALUE) {
            continue;
        }
        if (item.type != jbvString) {
            return false;
        }
        const std::string_view text(item.val.string.val, item.val.string.len);
        if (token == WJB_KEY) {
            name = text;
        } else {
            headers = lappend(headers, new (palloc(sizeof(Header))) Header{name, text});
        }
    }
    return true;
}

const char* fault_of(const Header& header) {
    if (!is_token(header.name)) {
        return "A header's name is empty, or has a space, a colon or the like.";
    }
    if (is_reserved(header.name)) {
        return psprintf("The header %s cannot be set.", pg::c_string(header.name));
    }
    if (!all_are(header.value, is_printable)) {
        return psprintf(
            "The value of %s has a line break, or something else that is not printable ASCII.",
            pg::c_string(header.name));
    }
    return nullptr;
}

}  // namespace

const char* fault_of_headers(const char* json) {
    if (strlen(json) > kLongest) {
        return psprintf("It is longer than %zu bytes.", kLongest);
    }
    List* headers = NIL;
    bool is_object = false;
    // The parser's own error would quote the text.
    if (pg::error_of([&] { is_object = read_object(json, headers); }) != nullptr || !is_object) {
        return "It is not a JSON object whose values are strings.";
    }
    const char* fault = nullptr;
    for_each_header(headers, [&](const Header& header) {
        fault = fault != nullptr ? fault : fault_of(header);
    });
    return fault;
}

List* parse_headers(const char* json) {
    List* headers = NIL;
    if (json != nullptr) {
        read_object(json, headers);
    }
    return headers;
}

}  // namespace recur::http
