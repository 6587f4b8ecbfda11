#include "http/request.h"

#include "http/bytes.h"
#include "http/headers.h"
#include "http/signature.h"

namespace recur::http {
namespace {

// libcurl only reads the list, so it need not be from curl_slist_append().
class HeaderLines {
public:
    // libcurl takes a name with no value for "leave this one out", unless a semicolon follows it.
    void add(std::string_view name, std::string_view value) {
        add_line(
            psprintf(value.empty() ? "%s;%s" : "%s: %s", pg::c_string(name), pg::c_string(value)));
    }
    void add_line(char* line) {
        *end_ = new (palloc(sizeof(curl_slist))) curl_slist{line, nullptr};
        end_ = &(*end_)->next;
    }
    [[nodiscard]] curl_slist* list() const { return first_; }

private:
    curl_slist* first_ = nullptr;
    curl_slist** end_ = &first_;
};

// Percent-encoded where a header could not carry it.
const char* as_header_value(const char* name) {
    StringInfoData result;
    initStringInfo(&result);
    for (const char* at = in_utf8(name); *at != '\0'; at++) {
        const bool is_outer_space = *at == ' ' && (result.len == 0 || at[1] == '\0');
        const bool is_plain = is_printable(*at) && *at != '%' && !is_outer_space;
        appendStringInfo(&result, is_plain ? "%c" : "%%%02X", static_cast<unsigned char>(*at));
    }
    return result.data;
}

const char* iso_date(DateADT day) {
    int year = 0;
    int month = 0;
    int day_of_month = 0;
    j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
    return psprintf("%04d-%02d-%02d", year, month, day_of_month);
}

// RFC 3339, in UTC.
const char* iso_time(WallTime time) {
    pg_tm utc{};
    fsec_t fraction = 0;
    timestamp2tm(pg::timestamp(time), nullptr, &utc, &fraction, nullptr, nullptr);
    return psprintf("%04d-%02d-%02dT%02d:%02d:%02d%sZ", utc.tm_year, utc.tm_mon, utc.tm_mday,
                    utc.tm_hour, utc.tm_min, utc.tm_sec,
                    fraction != 0 ? psprintf(".%06d", fraction) : "");
}

void add_schedule(HeaderLines& lines, const pg::Delivery& delivery) {
    if (delivery.schedule_name != nullptr) {
        lines.add("Recur-Schedule", as_header_value(delivery.schedule_name));
    }
    if (delivery.day && !DATE_NOT_FINITE(*delivery.day)) {
        lines.add("Recur-Day", iso_date(*delivery.day));
    }
    if (is_finite(delivery.period_start.value_or(kNever))) {
        lines.add("Recur-Period-Start", iso_time(*delivery.period_start));
    }
    if (is_finite(delivery.period_end.value_or(kNever))) {
        lines.add("Recur-Period-End", iso_time(*delivery.period_end));
    }
}

curl_slist* headers_for(const Request& request, const pg::Delivery& delivery) {
    HeaderLines lines;
    bool needs_type = request.body != nullptr;
    for_each_header(request.endpoint.headers, [&](const Header& header) {
        lines.add(header.name, trim(header.value));
        needs_type = needs_type && !same_word(header.name, "Content-Type");
    });
    if (needs_type) {
        lines.add("Content-Type", "application/json");
    }
    // For a long body libcurl would first ask, and wait a second for the many that do not answer.
    lines.add_line(pstrdup("Expect:"));
    lines.add("Idempotency-Key", delivery.key);
    add_schedule(lines, delivery);
    if (const char* secrets = request.endpoint.signing_secret) {
        const char* now = psprintf(INT64_FORMAT, timestamptz_to_time_t(GetCurrentTimestamp()));
        lines.add("webhook-id", delivery.key);
        lines.add("webhook-timestamp", now);
        lines.add("webhook-signature",
                  sign(secrets, delivery.key, now, request.body != nullptr ? request.body : ""));
    }
    return lines.list();
}

void set_trust(CURL* handle, const char* ca_file) {
    bool has_file = ca_file != nullptr;
    if (has_file) {
        set_option(handle, CURLOPT_CAINFO, ca_file);
    }
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // With a folder beside the system's file, libcurl parses that file anew for each connection.
    const char* system_file = nullptr;
    curl_easy_getinfo(handle, CURLINFO_CAINFO, &system_file);
    has_file = has_file || system_file != nullptr;
#endif
    if (has_file) {
        curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
    }
}

// By default libcurl verifies certificates, follows no redirect, and reads no cookie or .netrc
// file.
void describe(CURL* handle, void* argument) {
    const auto& request = *static_cast<const Request*>(argument);
    const Endpoint& endpoint = request.endpoint;
    set_option(handle, CURLOPT_URL, endpoint.url);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    set_option(handle, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    set_option(handle, CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
#endif
    // Empty text keeps libcurl from asking the environment.
    set_option(handle, CURLOPT_PROXY, endpoint.proxy != nullptr ? endpoint.proxy : "");
    set_option(handle, CURLOPT_NOPROXY, "");
    set_trust(handle, endpoint.ca_file);

    const int64 milliseconds =
        std::chrono::ceil<std::chrono::milliseconds>(request.timeout).count();
    set_option(handle, CURLOPT_TIMEOUT_MS,
               static_cast<long>(std::clamp<int64>(milliseconds, 1, PG_INT32_MAX)));
    // libcurl sends a request again if a connection that it has used before dies with no answer.
    set_option(handle, CURLOPT_FRESH_CONNECT, request.may_repeat ? 0L : 1L);
    set_option(handle, CURLOPT_FORBID_REUSE, request.may_repeat ? 0L : 1L);
    set_option(handle, CURLOPT_USERAGENT, "pg_recur");
    set_option(handle, CURLOPT_ACCEPT_ENCODING, "");
    set_option(handle, CURLOPT_HTTPHEADER, request.headers);
    if (request.body != nullptr) {
        set_option(handle, CURLOPT_POSTFIELDS, request.body);
        set_option(handle, CURLOPT_CUSTOMREQUEST, endpoint.method);
    }
}

}  // namespace

Request* start_request(pg::Delivery& delivery) {
    auto* request = new (palloc(sizeof(Request))) Request{};
    request->endpoint = endpoint_for(delivery.queue, delivery.owner);
    request->secrets = secrets_of(request->endpoint);
    request->timeout = delivery.timeout;
    request->may_repeat = delivery.may_repeat;
    if (strcmp(request->endpoint.method, "GET") != 0) {
        request->body = in_utf8(DatumGetCString(DirectFunctionCall1(jsonb_out, delivery.payload)));
    }
    request->headers = headers_for(*request, delivery);

    Transfer& transfer = request->transfer;
    transfer.is_done = &delivery.is_done;
    // Enough to recognize a secret that the cut would divide.
    transfer.capacity = kLongestBody + request->secrets.reach;
    transfers::start(transfer, describe, request);
    return request;
}

}  // namespace recur::http
