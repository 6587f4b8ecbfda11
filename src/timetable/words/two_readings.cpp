#include "timetable/words/two_readings.h"

#include "timetable/cron/parse.h"
#include "timetable/rule/parse.h"
#include "timetable/words/describe.h"
#include "timetable/words/rewrite.h"

namespace recur::timetable {
namespace {

struct FoundStep {
    Field field;
    WideStep wide;
};

std::optional<FoundStep> find_wide_step(std::string_view text) {
    WideSteps steps = {};
    const bool is_cron = parse(text, &steps).ok();
    for (int field = 0; is_cron && field < kFieldCount; field++) {
        if (!steps[field].part.empty()) {
            return FoundStep{static_cast<Field>(field), steps[field]};
        }
    }
    return std::nullopt;
}

// A rule that repeats after `step` units of the field, and keeps to the cron's other fields.
Rule rule_with_step(const Cron& cron, Field field, int step) {
    constexpr std::array<Frequency, kFieldCount> kFrequencies = {kSecondly, kMinutely, kHourly,
                                                                 kDaily,    kMonthly,  kDaily};
    Rule rule;
    rule.frequency = kFrequencies[field];
    rule.interval = std::min(step, kMaxNumber);
    const auto part = [&](Field own, Frequency unit, Bits set, Bits all) {
        return field == own || (set == all && rule.frequency <= unit) ? 0 : set;
    };
    rule.seconds = part(kSecond, kSecondly, cron.seconds, kAllSixty);
    rule.minutes = part(kMinute, kMinutely, cron.minutes, kAllSixty);
    rule.hours = part(kHour, kHourly, cron.hours, kAllHours);
    rule.months = part(kMonth, kMonthly, cron.months, kAllMonths);
    rule.weekdays = part(kDayOfWeek, kDaily, cron.weekdays, kAllWeekdays);
    for (Bits rest = part(kDayOfMonth, kDaily, cron.days, kAllDays); rest;
         rest = without_lowest(rest)) {
        rule.month_days.add(lowest(rest));
    }
    for (Bits rest = cron.days_before_last; rest; rest = without_lowest(rest)) {
        rule.month_days.add(-1 - lowest(rest));
    }
    return rule;
}

TwoReadings of_wide_step(std::string_view text, const FoundStep& found) {
    const auto& [field, wide] = found;
    const Cron cron = parse(text).cron;
    TwoReadings result;
    result.detail << "The step in \"" << wide.part << "\" is wider than the " << kFields[field].name
                  << " field, so it matches only " << wide.value << '.';

    const Rule rule = rule_with_step(cron, field, wide.step);
    const bool is_fixed_period = field <= kHour && !rule.hours && !rule.months &&
                                 !rule.names_days() && !cron.has_special_days() &&
                                 rule.minutes == (field > kMinute ? bit(0) : 0) &&
                                 rule.seconds == (field > kSecond ? bit(0) : 0);
    Text& hint = result.hint << "For a step of " << rule.interval << ", write \"";
    if (is_fixed_period) {
        hint << kExtended << " every " << rule.interval << ' ' << kUnits[field].plural << '"';
    } else {
        hint << canonical(rule).view() << "\" and give a starts_at";
    }
    hint << ". For \"" << describe(cron).view() << "\", write \"" << with_one_reading(text).view()
         << "\".";
    return result;
}

TwoReadings of_weekdays(std::string_view text, const Rewrite& quartz) {
    TwoReadings result;
    result.detail << "The ? looks like Quartz, where weekday 1 is Sunday. Here it is Monday.";
    result.hint << "For \"" << describe(parse(quartz.cron.view()).cron).view()
                << "\", as in Quartz, write \"" << quartz.cron.view() << "\". For \""
                << describe(parse(text).cron).view() << "\", write \""
                << with_one_reading(text).view() << "\".";
    return result;
}

std::optional<TwoReadings> of_rule(const Rule& rule) {
    if (rule.frequency != kYearly || rule.month_days.empty() || rule.months || rule.weekdays ||
        rule.numbered_weekdays || !rule.year_days.empty()) {
        return std::nullopt;
    }
    Rule yearly = rule;
    yearly.months = bit(rule.start ? Month::containing(day_of(rule.start.seconds)).number() : 1);
    Rule monthly = rule;
    if (rule.interval == 1 && rule.positions.empty()) {
        monthly.frequency = kMonthly;
    } else {
        monthly.months = kAllMonths;
    }
    TwoReadings result;
    result.detail << "Without BYMONTH, FREQ=YEARLY takes those days in every month.";
    result.hint << "For one month a year, name it: \"" << canonical(yearly).view()
                << "\". For every month, write \"" << canonical(monthly).view() << "\".";
    return result;
}

}  // namespace

std::optional<TwoReadings> two_readings(std::string_view text) {
    if (!parse(text).ok()) {
        Rule rule;
        RuleRefusal refusal;
        return parse_rule(text, rule, refusal) ? of_rule(rule) : std::nullopt;
    }
    if (const auto found = find_wide_step(text)) {
        return of_wide_step(text, *found);
    }
    const auto quartz = quartz_reading(text);
    return quartz ? std::optional(of_weekdays(text, *quartz)) : std::nullopt;
}

Text with_one_reading(std::string_view text) {
    Text result;
    const bool drops_mark = parse(text).ok() && quartz_reading(text);
    for (const char c : text) {
        result << (drops_mark && c == '?' ? '*' : c);
    }
    while (const auto found = find_wide_step(result.view())) {
        const std::string_view part = found->wide.part;
        const size_t at = part.data() - result.view().data();
        result = Text() << head(result.view(), at) << found->wide.value
                        << tail(result.view(), at + part.size());
    }
    return result;
}

}  // namespace recur::timetable
