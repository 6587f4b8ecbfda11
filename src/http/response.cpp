#include "http/response.h"

#include "http/bytes.h"
#include "pg/excerpt.h"
#include "pg/json.h"
#include "pg/json_size.h"
#include "pg/subtransaction.h"

namespace recur::http {
namespace {

constexpr size_t kLongestInError = 1000;
constexpr Duration kLongestRetryAfter = 1h;

// Whoever reads the output later must be able to print it.
constexpr int kDeepestJson = 200;
constexpr size_t kLongestPrintedJson = 4 * kLongestBody;
// Text grows sixfold at most, as "\u0001" does.
static_assert(8 * kLongestBody <= pg::kLongestBody);

// Converts valid UTF-8 as far as the database has its characters. Returns how many bytes that was.
int append_converted(StringInfo text, const char* utf8, int size) {
    const int encoding = pg::likely_encoding();
    if (encoding == PG_UTF8) {
        appendBinaryStringInfo(text, utf8, size);
        return size;
    }
    static const Oid conversion = FindDefaultConversionProc(PG_UTF8, encoding);
    const int room = size * MAX_CONVERSION_GROWTH + 1;
    enlargeStringInfo(text, room);
    char* end = text->data + text->len;
    const int used = pg_do_encoding_conversion_buf(
        conversion, PG_UTF8, encoding, reinterpret_cast<unsigned char*>(const_cast<char*>(utf8)),
        size, reinterpret_cast<unsigned char*>(end), room, true);
    text->len += static_cast<int>(strlen(end));
    return used;
}

// Reads it as UTF-8, with "?" for each byte that is not, and each character that the database
// lacks.
char* as_text(std::string_view bytes) {
    StringInfoData text;
    initStringInfo(&text);
    for (int valid = 0; !bytes.empty();) {
        valid = valid > 0 ? valid
                          : pg_encoding_verifymbstr(PG_UTF8, bytes.data(),
                                                    static_cast<int>(bytes.size()));
        int used = valid > 0 ? append_converted(&text, bytes.data(), valid) : 0;
        if (used == 0) {
            appendStringInfoChar(&text, '?');
            used = valid > 0 ? pg_encoding_mblen(PG_UTF8, bytes.data()) : 1;
        }
        bytes.remove_prefix(used);
        valid -= used;
    }
    return text.data;
}

std::string_view clipped(std::string_view text, int longest) {
    return {text.data(),
            static_cast<size_t>(pg_encoding_mbcliplen(pg::likely_encoding(), text.data(),
                                                      static_cast<int>(text.size()), longest))};
}

bool is_too_deep(Jsonb* json) {
    JsonbIterator* items = JsonbIteratorInit(&json->root);
    JsonbValue item;
    int depth = 0;
    for (JsonbIteratorToken token{};
         depth <= kDeepestJson && (token = JsonbIteratorNext(&items, &item, false)) != WJB_DONE;) {
        depth += static_cast<int>(token == WJB_BEGIN_ARRAY || token == WJB_BEGIN_OBJECT);
        depth -= static_cast<int>(token == WJB_END_ARRAY || token == WJB_END_OBJECT);
    }
    return depth > kDeepestJson;
}

std::optional<Datum> as_json(const char* text) {
    Datum json = 0;
    const bool is_json = *text != '\0' &&
                         pg::error_of([&] {
                             json = DirectFunctionCall1(jsonb_in, CStringGetDatum(text));
                         }) == nullptr &&
                         !is_too_deep(DatumGetJsonbP(json)) &&
                         !pg::prints_longer_than(DatumGetJsonbP(json), kLongestPrintedJson);
    return is_json ? std::optional(json) : std::nullopt;
}

std::string_view body_of(const Request& request) {
    return {request.transfer.body != nullptr ? request.transfer.body : "", request.transfer.size};
}

Datum output_for(const Request& request, long status) {
    const std::string_view body = body_of(request);
    const bool is_whole = request.transfer.result == CURLE_OK && body.size() <= kLongestBody;
    const char* text = as_text(redact(request.secrets, body, kLongestBody));
    pg::JsonObject output;
    output.add("status", INT4OID, {Int32GetDatum(status), false});
    if (const auto json = is_whole ? as_json(text) : std::nullopt) {
        output.add("body", JSONBOID, {*json, false});
    } else {
        output.add("body", clipped(text, kLongestBody));
    }
    if (!is_whole) {
        output.add("truncated", BOOLOID, {BoolGetDatum(true), false});
    }
    return output.build();
}

// On one line, since it may go to the server's log.
const char* for_error(const Request& request, std::string_view bytes) {
    char* text = as_text(redact(request.secrets, bytes, kLongestInError));
    std::replace_if(text, text + strlen(text), is_control, ' ');
    return pg::c_string(trim(text));
}

// Seconds or a date: RFC 9110, section 10.2.3.
Duration retry_after(const Transfer& transfer) {
    const char* value = transfer.retry_after.data();
    char* end = nullptr;
    double seconds = isdigit(static_cast<unsigned char>(*value)) != 0 ? strtod(value, &end) : 0;
    if (end == nullptr || *end != '\0') {
        seconds =
            difftime(curl_getdate(value, nullptr), timestamptz_to_time_t(GetCurrentTimestamp()));
    }
    return std::chrono::ceil<Duration>(
        std::clamp<std::chrono::duration<double>>(seconds * 1.0s, 0s, kLongestRetryAfter));
}

pg::DeliveryResult failure_of_status(const Request& request, long status) {
    const char* start = for_error(request, body_of(request));
    pg::DeliveryResult result;
    result.sqlstate = ERRCODE_EXTERNAL_ROUTINE_EXCEPTION;
    result.message = psprintf("HTTP %ld%s%s", status, *start != '\0' ? ": " : "", start);
    result.may_retry = status == 408 || status == 425 || status == 429 || status / 100 == 5;
    result.least_delay = retry_after(request.transfer);
    if (status / 100 == 3) {
        result.hint =
            "No redirect is followed. Give the server the new url, then call recur.retry().";
    } else if (!result.may_retry) {
        result.hint = "This status is not retried. Remove its cause, then call recur.retry().";
    }
    return result;
}

pg::DeliveryResult failure_of_transfer(const Request& request) {
    const Transfer& transfer = request.transfer;
    const char* reason =
        for_error(request, transfer.error[0] != '\0' ? transfer.error.data()
                                                     : curl_easy_strerror(transfer.result));
    pg::DeliveryResult result;
    result.sqlstate = ERRCODE_CONNECTION_FAILURE;
    result.message = psprintf("HTTP request failed: %s", reason);
    if (transfer.result == CURLE_OPERATION_TIMEDOUT) {
        result.sqlstate = ERRCODE_QUERY_CANCELED;
        result.message = psprintf("HTTP request reached its timeout: %s", reason);
        result.hint =
            "The receiver may have acted on it. If it needs longer, give the job a timeout.";
    } else if (transfer.result == CURLE_PEER_FAILED_VERIFICATION) {
        result.hint = "For a certificate of your own authority, set the server's option ca_file.";
    }
    return result;
}

}  // namespace

pg::DeliveryResult judge_response(const Request& request) {
    const Transfer& transfer = request.transfer;
    long status = 0;
    curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &status);
    // A server may send 200 and only then do the work, so a success is an answer that has come
    // whole, or that we could not or would not read to its end.
    const bool is_answer = transfer.result == CURLE_OK || transfer.is_cut ||
                           transfer.result == CURLE_BAD_CONTENT_ENCODING;
    if (status / 100 == 2 && is_answer) {
        return {output_for(request, status)};
    }
    return status >= 300 || is_answer ? failure_of_status(request, status)
                                      : failure_of_transfer(request);
}

}  // namespace recur::http
