// ASCII text handling that neither allocates nor throws (string_view::substr may throw).
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace recur::timetable {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) {
    return c == ' ' || (c < ' ' && (c == '\t' || c == '\n' || c == '\r'));
}
constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

constexpr std::string_view head(std::string_view text, size_t length) {
    return {text.data(), std::min(length, text.size())};
}

constexpr std::string_view tail(std::string_view text, size_t from) {
    text.remove_prefix(std::min(from, text.size()));
    return text;
}

constexpr bool contains(std::string_view text, char c) {
    return text.find(c) != std::string_view::npos;
}

constexpr std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.front())) {
        text.remove_prefix(1);
    }
    while (!text.empty() && is_space(text.back())) {
        text.remove_suffix(1);
    }
    return text;
}

// These two ignore letter case.
constexpr bool same_word(std::string_view a, std::string_view b) {
    if (a.size() != b.size()) {
        return false;
    }
    for (size_t i = 0; i < a.size(); i++) {
        if (to_lower(a[i]) != to_lower(b[i])) {
            return false;
        }
    }
    return true;
}

constexpr bool starts_with(std::string_view text, std::string_view prefix) {
    return same_word(head(text, prefix.size()), prefix);
}

// Removes the first word from `text` and returns it; empty if there is none.
constexpr std::string_view take_word(std::string_view& text) {
    const char* const stop = text.data() + text.size();
    const char* begin = text.data();
    while (begin != stop && is_space(*begin)) {
        begin++;
    }
    const char* end = begin;
    while (end != stop && !is_space(*end)) {
        end++;
    }
    text = {end, static_cast<size_t>(stop - end)};
    return {begin, static_cast<size_t>(end - begin)};
}

// Removes the text up to the first `separator`, and that too, and returns it.
constexpr std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view taken = head(text, text.find(separator));
    text = tail(text, taken.size() + 1);
    return taken;
}

// A string of bounded length, with room for any cron text and any sentence about one.
class Text {
public:
    Text() { bytes_[0] = '\0'; }

    Text& operator<<(std::string_view more) {
        more = head(more, bytes_.size() - 1 - size_);
        std::copy(more.begin(), more.end(), bytes_.begin() + size_);
        size_ += more.size();
        bytes_[size_] = '\0';
        return *this;
    }

    Text& operator<<(char c) { return *this << std::string_view(&c, 1); }

    Text& operator<<(int number) {
        std::array<char, 12> digits;
        const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
        return *this << std::string_view(digits.data(), end - digits.data());
    }

    bool empty() const { return size_ == 0; }
    std::string_view view() const { return {bytes_.data(), size_}; }
    const char* c_str() const { return bytes_.data(); }

private:
    std::array<char, 4096> bytes_;
    size_t size_ = 0;
};

}  // namespace recur::timetable
