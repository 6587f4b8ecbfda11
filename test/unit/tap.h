// A test is a function that makes checks. main.cpp runs them all and prints one TAP line for each.
#pragma once

#include <string_view>

namespace tap {

struct Test {
    Test(const char* name, void (*body)());
};

void check(bool passed, const char* condition, std::string_view subject, const char* file,
           int line);

}  // namespace tap

#define TEST(name)                             \
    void name();                               \
    const tap::Test name##_entry(#name, name); \
    void name()

// `subject` says which case failed.
#define CHECK(condition, subject) \
    tap::check(static_cast<bool>(condition), #condition, subject, __FILE__, __LINE__)
