#include "http/url.h"

#include "http/bytes.h"

#include <curl/curl.h>

namespace recur::http {
namespace {

constexpr size_t kLongest = 4096;

// A path may pass through several servers, and each may decode it.
std::string_view decoded_fully(std::string_view text) {
    char* result = static_cast<char*>(palloc(text.size() + 1));
    size_t size = 0;
    for (const char byte : text) {
        result[size++] = byte;
        while (const auto value =
                   size >= 3 ? leading_percent_escape({result + size - 3, 3}) : std::nullopt) {
            size -= 2;
            result[size - 1] = static_cast<char>(*value);
        }
    }
    return {result, size};
}

bool has_dot_segment(std::string_view path) {
    bool found = false;
    for_each_part(path, "/\\", [&](std::string_view segment) {
        const std::string_view name = trim(before(segment, ";?#"));
        found = found || (!name.empty() && all_are(name, [](char byte) { return byte == '.'; }));
    });
    return found;
}

bool curl_can_parse(std::string_view url, unsigned int flags) {
    const char* text = pg::c_string(url);
    CURLU* parser = curl_url();
    const bool parsed =
        parser != nullptr && curl_url_set(parser, CURLUPART_URL, text, flags) == CURLUE_OK;
    curl_url_cleanup(parser);
    return parsed;
}

// Escapes what a URL cannot hold, and leaves alone what is escaped already.
void append_escaped(StringInfo url, std::string_view text) {
    for (; !text.empty(); text.remove_prefix(1)) {
        const char byte = text.front();
        if (!is_printable(byte) || strchr(" \"<>^`{|}", byte) != nullptr ||
            (byte == '%' && !leading_percent_escape(text))) {
            appendStringInfo(url, "%%%02X", static_cast<unsigned char>(byte));
        } else {
            appendStringInfoChar(url, byte);
        }
    }
}

bool has_query(std::string_view text) { return text.find('?') != std::string_view::npos; }

}  // namespace

const char* fault_of_path(std::string_view path) {
    if (path.size() > kLongest) {
        return psprintf("It is longer than %zu bytes.", kLongest);
    }
    const std::string_view decoded = decoded_fully(before(in_utf8(pg::c_string(path)), "?"));
    if (std::any_of(path.begin(), path.end(), is_control) ||
        std::any_of(decoded.begin(), decoded.end(), is_control)) {
        return "It has a line break or another control character.";
    }
    if (path.find_first_of("#\\") != std::string_view::npos) {
        return "It has a \"#\" or a backslash. Write these as %23 and %5C.";
    }
    if (!pg_verify_mbstr(PG_UTF8, decoded.data(), static_cast<int>(decoded.size()), true)) {
        return "Its percent escapes are not UTF-8.";
    }
    if (has_dot_segment(decoded)) {
        return "It has \".\" or \"..\" as a segment.";
    }
    if (starts_with(decoded, "//") || starts_with(decoded, "http://") ||
        starts_with(decoded, "https://")) {
        return "It names a host, which only the server's url may do.";
    }
    return nullptr;
}

const char* fault_of_url(std::string_view url) {
    if (!starts_with(url, "http://") && !starts_with(url, "https://")) {
        return "It does not begin with https:// or http://.";
    }
    const std::string_view rest = tail(url, url.find("//") + 2);
    const std::string_view host = before(rest, "/?#");
    if (host.find('@') != std::string_view::npos) {
        return "It has a user name or a password, which every role could read. Put an "
               "Authorization "
               "header in a user mapping instead.";
    }
    if (host.empty() || url.size() > kLongest || !all_are(host, is_printable) ||
        host.find_first_of(" \\") != std::string_view::npos ||
        !curl_can_parse({url.data(), url.size() - rest.size() + host.size()}, 0)) {
        return "It has no valid host and port, in ASCII, or it is too long.";
    }
    return fault_of_path(tail(rest, host.size()));
}

const char* fault_of_proxy(std::string_view proxy) {
    const auto schemes = {"http://", "https://", "socks5://", "socks5h://"};
    const bool is_known = std::any_of(schemes.begin(), schemes.end(), [&](const char* scheme) {
        return starts_with(proxy, scheme);
    });
    return is_known && all_are(proxy, is_printable) &&
                   curl_can_parse(proxy, CURLU_NON_SUPPORT_SCHEME)
               ? nullptr
               : "It is not a URL that begins with http://, https://, socks5:// or socks5h://.";
}

const char* fault_of_following(std::string_view url, std::string_view path) {
    return has_query(url) && has_query(path)
               ? "It has a query, and so has the server's url. Give the whole query in one place."
               : nullptr;
}

const char* join_url(std::string_view url, std::string_view secret_path, std::string_view path) {
    StringInfoData result;
    initStringInfo(&result);
    std::array<std::string_view, 3> parts{url, secret_path, path};
    for (std::string_view& part : parts) {
        part = in_utf8(pg::c_string(part));
        std::string_view segments = before(part, "?");
        part.remove_prefix(segments.size());
        if (result.len > 0 && !segments.empty()) {
            segments.remove_prefix(segments.front() == '/' ? 1 : 0);
            appendStringInfoString(&result, result.data[result.len - 1] == '/' ? "" : "/");
        }
        append_escaped(&result, segments);
    }
    char separator = '?';
    for (const std::string_view query : parts) {
        if (query.size() > 1) {
            appendStringInfoChar(&result, std::exchange(separator, '&'));
            append_escaped(&result, tail(query, 1));
        }
    }
    return result.data;
}

}  // namespace recur::http
