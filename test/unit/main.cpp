#include <cstdio>
#include <utility>
#include <vector>

#include "tap.h"

namespace {

constexpr int kMostFailuresShown = 5;

int checks;
int failures;

auto& tests() {
    static std::vector<std::pair<const char*, void (*)()>> all;
    return all;
}

}  // namespace

tap::Test::Test(const char* name, void (*body)()) { tests().emplace_back(name, body); }

void tap::check(bool passed, const char* condition, std::string_view subject, const char* file,
                int line) {
    checks++;
    if (!passed && failures++ < kMostFailuresShown) {
        std::printf("# %s:%d: %s fails for \"%.*s\"\n", file, line, condition,
                    static_cast<int>(subject.size()), subject.data());
    }
}

int main() {
    std::printf("1..%zu\n", tests().size());
    int number = 0;
    bool all_passed = true;
    for (const auto& [name, body] : tests()) {
        checks = failures = 0;
        body();
        const bool passed = checks > 0 && failures == 0;
        all_passed &= passed;
        std::printf("%s %d - %s (%d checks)\n", passed ? "ok" : "not ok", ++number, name, checks);
        std::fflush(stdout);
    }
    return all_passed ? 0 : 1;
}
