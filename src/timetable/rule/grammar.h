// The vocabulary of RFC 5545 rules.
#pragma once

#include "timetable/cron/grammar.h"

namespace recur::timetable {

constexpr size_t kMaxRuleBytes = 3072;

// In the order of the canonical form.
enum Part {
    kFreq,
    kInterval,
    kCount,
    kUntil,
    kByMonth,
    kByWeekNo,
    kByYearDay,
    kByMonthDay,
    kByDay,
    kByHour,
    kByMinute,
    kBySecond,
    kBySetPos,
    kWeekStart,
    kPartCount
};

inline constexpr std::array<std::string_view, kPartCount> kPartNames = {
    "FREQ",       "INTERVAL", "COUNT",  "UNTIL",    "BYMONTH",  "BYWEEKNO", "BYYEARDAY",
    "BYMONTHDAY", "BYDAY",    "BYHOUR", "BYMINUTE", "BYSECOND", "BYSETPOS", "WKST"};

// By Frequency.
inline constexpr std::array<std::string_view, 7> kFrequencyNames = {
    "SECONDLY", "MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"};
inline constexpr std::array<std::string_view, 7> kPeriodNames = {"second", "minute", "hour", "day",
                                                                 "week",   "month",  "year"};

inline constexpr std::array<std::string_view, 7> kDayCodes = {"SU", "MO", "TU", "WE",
                                                              "TH", "FR", "SA"};

// The lines that are read, and then those of a calendar file that are only recognised.
enum Property { kStartLine, kRuleLine, kExclusionLine, kExtraDateLine, kExclusionRuleLine };
inline constexpr std::array<std::string_view, 19> kPropertyNames = {
    "DTSTART", "RRULE",    "EXDATE",  "RDATE",       "EXRULE",   "DTEND", "DURATION",
    "BEGIN",   "END",      "SUMMARY", "DESCRIPTION", "LOCATION", "UID",   "DTSTAMP",
    "CREATED", "SEQUENCE", "STATUS",  "ORGANIZER",   "ATTENDEE"};

template <size_t N>
constexpr std::optional<int> index_of(const std::array<std::string_view, N>& names,
                                      std::string_view word) {
    for (size_t i = 0; i < N; i++) {
        if (same_word(names[i], word)) {
            return static_cast<int>(i);
        }
    }
    return std::nullopt;
}

}  // namespace recur::timetable
