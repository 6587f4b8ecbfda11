#include "http/signature.h"

#include "http/bytes.h"
#include "pg/foreign_data.h"

namespace recur::http {
namespace {

constexpr std::string_view kPrefix = "whsec_";
constexpr size_t kShortestKey = 24;
constexpr size_t kLongestOption = 1024;

std::optional<std::string_view> signing_key(std::string_view secret) {
    return from_base64(starts_with(secret, kPrefix) ? tail(secret, kPrefix.size()) : secret);
}

const uint8* bytes_of(std::string_view text) { return reinterpret_cast<const uint8*>(text.data()); }

const char* hmac_in_base64(std::string_view key, std::string_view head, std::string_view body) {
    std::array<char, PG_SHA256_DIGEST_LENGTH> digest{};
    pg_hmac_ctx* hmac = pg_hmac_create(PG_SHA256);
    if (hmac == nullptr || pg_hmac_init(hmac, bytes_of(key), key.size()) < 0 ||
        pg_hmac_update(hmac, bytes_of(head), head.size()) < 0 ||
        pg_hmac_update(hmac, bytes_of(body), body.size()) < 0 ||
        pg_hmac_final(hmac, reinterpret_cast<uint8*>(digest.data()), digest.size()) < 0) {
        elog(ERROR, "could not sign the request: %s", pg_hmac_error(hmac));
    }
    pg_hmac_free(hmac);
    return TextDatumGetCString(DirectFunctionCall2(
        binary_encode, pg::text_datum({digest.data(), digest.size()}), pg::text_datum("base64")));
}

}  // namespace

const char* fault_of_signing_secrets(std::string_view secrets) {
    if (secrets.size() > kLongestOption) {
        return psprintf("It is longer than %zu bytes.", kLongestOption);
    }
    bool is_valid = true;
    for_each_part(secrets, " ", [&](std::string_view secret) {
        is_valid = is_valid && signing_key(secret).value_or("").size() >= kShortestKey;
    });
    return is_valid ? nullptr
                    : psprintf("It is not the base64 of %zu bytes or more.", kShortestKey);
}

const char* sign(std::string_view secrets, const char* id, const char* timestamp,
                 std::string_view body) {
    StringInfoData signatures;
    initStringInfo(&signatures);
    const char* head = psprintf("%s.%s.", id, timestamp);
    for_each_part(secrets, " ", [&](std::string_view secret) {
        appendStringInfo(&signatures, "%sv1,%s", signatures.len > 0 ? " " : "",
                         hmac_in_base64(signing_key(secret).value_or(""), head, body));
    });
    return signatures.data;
}

}  // namespace recur::http
