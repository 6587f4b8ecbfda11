#include "http/secrets.h"

#include "http/bytes.h"
#include "http/headers.h"

namespace recur::http {
namespace {

// Shorter ones are no secrets, and would be found all over.
constexpr size_t kShortestValue = 4;
constexpr size_t kShortestWord = 6;

constexpr int kRounds = 3;
constexpr size_t kLongestEscape = 7;  // \\u002f

// A text with its escapes undone so far. Byte i comes from the original's origins[i] and onward.
struct View {
    char* bytes;
    uint32* origins;  // and one more for the end
    size_t size;
};

View view_of(std::string_view text) {
    const View view{static_cast<char*>(palloc(text.size() + 1)),
                    static_cast<uint32*>(palloc(sizeof(uint32) * (text.size() + 1))), text.size()};
    std::transform(text.begin(), text.end(), view.bytes, pg_ascii_tolower);
    for (size_t i = 0; i <= text.size(); i++) {
        view.origins[i] = i;
    }
    return view;
}

struct Escape {
    int byte;
    size_t length;
};

std::optional<Escape> html_escape(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, char>, 5> kNamed{
        {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}}};
    for (const auto& [name, byte] : kNamed) {
        if (starts_with(text, name)) {
            return Escape{byte, name.size()};
        }
    }
    const size_t start = starts_with(text, "&#x") ? 3 : 2;
    const size_t end = std::string_view(text.data(), std::min(text.size(), start + 5)).find(';');
    const auto code = starts_with(text, "&#") && end != std::string_view::npos
                          ? leading_number(tail(text, start), end - start, start == 3 ? 16 : 10)
                          : std::nullopt;
    return code ? std::optional(Escape{*code, end + 1}) : std::nullopt;
}

std::optional<Escape> leading_escape(std::string_view text) {
    if (const auto byte = leading_percent_escape(text)) {
        return Escape{*byte, 3};
    }
    if (const auto byte =
            starts_with(text, "\\u00") ? leading_number(tail(text, 4), 2, 16) : std::nullopt) {
        return Escape{*byte, 6};
    }
    if (text.size() >= 2 && text[0] == '\\' && ispunct(static_cast<unsigned char>(text[1])) != 0) {
        return Escape{text[1], 2};
    }
    return text[0] == '&' ? html_escape(text) : std::nullopt;
}

// Zero bytes go too, which makes UTF-16 readable. False if nothing has changed.
bool unescape(View& view) {
    size_t size = 0;
    for (size_t at = 0; at < view.size;) {
        const Escape next =
            leading_escape({view.bytes + at, view.size - at}).value_or(Escape{view.bytes[at], 1});
        if (next.byte != 0) {
            view.bytes[size] = static_cast<char>(pg_ascii_tolower(next.byte));
            view.origins[size++] = view.origins[at];
        }
        at += next.length;
    }
    view.origins[size] = view.origins[view.size];
    return std::exchange(view.size, size) != size;
}

void add(Secrets& secrets, std::string_view text, size_t shortest) {
    secrets.reach = std::max(secrets.reach, kLongestEscape * text.size());
    View view = view_of(text);
    do {
        if (view.size >= shortest) {
            secrets.texts = lappend(secrets.texts, pnstrdup(view.bytes, view.size));
        }
    } while (unescape(view));
}

void add_with_words(Secrets& secrets, std::string_view text) {
    add(secrets, text, kShortestValue);
    for_each_part(text, " ,;=&?/:\"", [&](std::string_view word) {
        if (word.size() < text.size()) {
            add(secrets, word, kShortestWord);
        }
    });
}

// These say what kind of request it is, in words that an answer may well have.
bool is_public(std::string_view name) {
    return starts_with(name, "Accept") || starts_with(name, "Content-") ||
           same_word(name, "User-Agent") || same_word(name, "Cache-Control") ||
           same_word(name, "Prefer");
}

void add_header(Secrets& secrets, const Header& header) {
    const std::string_view value = trim(header.value);
    const std::string_view scheme = before(value, " ");
    if (!same_word(header.name, "Authorization") || scheme.size() == value.size()) {
        add_with_words(secrets, value);
        return;
    }
    const std::string_view credentials = trim(tail(value, scheme.size()));
    add(secrets, value, kShortestValue);
    add_with_words(secrets, credentials);
    if (const auto login = same_word(scheme, "Basic") ? from_base64(credentials) : std::nullopt) {
        add_with_words(secrets, *login);
    }
}

void mark(const View& view, std::string_view secret, bool* is_secret) {
    const std::string_view text(view.bytes, view.size);
    for (size_t at = text.find(secret); at != std::string_view::npos;
         at = text.find(secret, at + secret.size())) {
        std::fill(is_secret + view.origins[at], is_secret + view.origins[at + secret.size()], true);
    }
}

}  // namespace

Secrets secrets_of(const Endpoint& endpoint) {
    Secrets secrets;
    for_each_header(endpoint.headers, [&](const Header& header) {
        if (!is_public(header.name)) {
            add_header(secrets, header);
        }
    });
    if (endpoint.secret_path != nullptr) {
        const char* path = in_utf8(endpoint.secret_path);
        add_with_words(secrets, path + strspn(path, "/?"));
    }
    if (endpoint.signing_secret != nullptr) {
        for_each_part(endpoint.signing_secret, " ", [&](std::string_view secret) {
            add(secrets, secret, kShortestValue);
            for_each_part(secret,
                          "_=", [&](std::string_view part) { add(secrets, part, kShortestWord); });
        });
    }
    return secrets;
}

std::string_view redact(const Secrets& secrets, std::string_view text, size_t length) {
    length = std::min(length, text.size());
    if (secrets.texts == NIL) {
        return {text.data(), length};
    }
    text = {text.data(), std::min(text.size(), length + secrets.reach)};
    auto* is_secret = static_cast<bool*>(palloc0(text.size() + 1));
    View view = view_of(text);
    int rounds = 0;
    do {
        ListCell* cell = nullptr;
        foreach (cell, secrets.texts) {
            if (const auto* secret = static_cast<const char*>(lfirst(cell)); *secret != '\0') {
                mark(view, secret, is_secret);
            }
        }
    } while (rounds++ < kRounds && unescape(view));

    StringInfoData result;
    initStringInfo(&result);
    for (size_t i = 0; i < length; i++) {
        if (!is_secret[i]) {
            appendStringInfoChar(&result, text[i]);
        } else if (i == 0 || !is_secret[i - 1]) {
            appendStringInfoString(&result, "[redacted]");
        }
    }
    return {result.data, static_cast<size_t>(result.len)};
}

}  // namespace recur::http
