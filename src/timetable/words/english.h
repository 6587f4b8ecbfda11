// The phrases that the descriptions of crons and of rules are made of.
#pragma once

#include "timetable/cron/cron.h"
#include "timetable/cron/grammar.h"

namespace recur::timetable {

constexpr int kMostListed = 4;

// Writes the separators of "a, b and c".
class List {
public:
    List(Text& out, int size) : out_(out), size_(size) {}

    Text& item() {
        written_++;
        return out_ << (written_ == 1 ? "" : written_ == size_ ? " and " : ", ");
    }

private:
    Text& out_;
    const int size_;
    int written_ = 0;
};

void write_two_digits(Text& out, int value);
void write_ordinal(Text& out, int n);
void write_time(Text& out, int hour, int minute, int second);
void write_every(Text& out, int count, const Unit& unit);

// "minute 5", "minutes 1 and 5-9", "minutes 0, 7, ..., 56".
void write_numbers(Text& out, std::string_view noun, Bits set);

// "Monday", "Mon-Fri", "Jan and Mar".
void write_names(Text& out, Field field, Bits set);

// "the 1st and 15th".
void write_dates(Text& out, Bits days);

// These read only the cron's hours, minutes and seconds. The times of day are best given one by one
// when there are few, or when they are evenly spaced and yet not "every n hours".
bool has_listed_times(const Cron& cron);
void write_times(Text& out, const Cron& cron);   // "at 09:00 and 17:00"
void write_rhythm(Text& out, const Cron& cron);  // "every 15 minutes from 09:00 to 17:45"
void write_hours(Text& out, const Cron& cron);   // " from 09:00 to 17:45"

}  // namespace recur::timetable
