// Every event against every kind of job, as a table.
#include "job/run_transition.h"

#include <map>
#include <string>
#include <vector>

#include "tap.h"

namespace {

using namespace recur;
using namespace recur::jobs;

constexpr WallTime kNow{1000h};

constexpr std::array<std::string_view, 17> kEventNames{
    "block", "release",   "start",     "extend_lease", "succeed", "snooze",
    "fail",  "give_up",   "refund",    "cancel",       "expire",  "skip",
    "retry", "reinstate", "mark_done", "redefine",     "renew"};

Life after(Life job, std::initializer_list<Event> events) {
    for (const Event& event : events) {
        job = transition(job, event, kNow).value().next;
    }
    return job;
}

template <typename Change>
Life with(Life job, Change change) {
    change(job);
    return job;
}

// "pending 1/3 error drop enter leave", or "-" for a refusal.
std::string outcome(const Life& job, Event::Kind kind) {
    const bool takes_time = kind == Event::extend_lease || kind == Event::snooze;
    const auto result = transition(
        job, {kind, takes_time ? std::optional(kNow + 1min) : std::nullopt, "limit"}, kNow);
    if (!result) {
        return "-";
    }
    const auto& [next, effects, at] = *result;
    return std::string(name_of(next.state)) +
           (next.blocked_by != jobs::kUnblocked ? " blocked " : " ") +
           std::to_string(next.attempt) + "/" + std::to_string(next.max_attempts) +
           (effects.record_error ? " error" : "") + (effects.report_failure ? " report" : "") +
           (effects.drop_steps ? " drop" : "") + (effects.enter_gates ? " enter" : "") +
           (effects.leave_gates ? " leave" : "");
}

struct Case {
    std::string name;
    Life job;
    std::map<std::string_view, std::string> allowed;  // every other event is refused
};

using Outcomes = std::map<std::string_view, std::string>;

Outcomes merged(Outcomes own, const Outcomes& common) {
    own.insert(common.begin(), common.end());
    return own;
}

std::vector<Case> cases() {
    const Life pending;
    const Life running = after(pending, {{Event::start}});
    const Outcomes of_pending{{"block", "pending blocked 0/3"},
                              {"cancel", "cancelled 0/3 leave"},
                              {"skip", "skipped 0/3 leave"},
                              {"redefine", "pending 0/3"},
                              {"renew", "pending 0/1"}};
    const Outcomes of_running{{"succeed", "succeeded 1/3 leave"},
                              {"snooze", "pending 1/4 enter leave"},
                              {"fail", "pending 1/3 error drop enter leave"},
                              {"give_up", "failed 1/3 error report drop leave"},
                              {"refund", "pending 0/3 drop enter leave"},
                              {"cancel", "cancelled 1/3 drop leave"}};
    const auto overdue = [](Life& job) { job.expires_at = kNow; };
    const auto unwanted = [](Life& job) { job.cancel_requested = true; };
    return {
        {"due", pending, merged({{"start", "running 1/3"}}, of_pending)},
        {"not due", with(pending, [](Life& job) { job.run_at = kNow + 1us; }), of_pending},
        {"blocked", after(pending, {{Event::block, std::nullopt, "step"}}),
         merged({{"release", "pending 0/3"},
                 {"redefine", "pending blocked 0/3"},
                 {"renew", "pending blocked 0/1"}},
                of_pending)},
        {"overdue", with(pending, overdue),
         merged({{"start", "expired 0/3 report leave"}, {"expire", "expired 0/3 report leave"}},
                of_pending)},
        {"pending with a cancel", with(pending, unwanted),
         merged({{"start", "cancelled 0/3 leave"}}, of_pending)},
        {"with no attempt left",
         with(pending, [](Life& job) { job.max_attempts = 0; }),
         {{"start", "failed 0/0 report leave"},
          {"redefine", "pending 0/0"},
          {"renew", "pending 0/1"},
          {"block", "pending blocked 0/0"},
          {"cancel", "cancelled 0/0 leave"},
          {"skip", "skipped 0/0 leave"}}},
        {"running", running, of_running},
        {"leased", after(pending, {{Event::start, kNow + 1s}}),
         merged({{"extend_lease", "running 1/3"}}, of_running)},
        {"running with a cancel", with(running, unwanted),
         merged({{"fail", "cancelled 1/3 error drop leave"},
                 {"give_up", "cancelled 1/3 error drop leave"}},
                of_running)},
        {"on its last attempt",
         with(running, [](Life& job) { job.max_attempts = 1; }),
         {{"succeed", "succeeded 1/1 leave"},
          {"snooze", "pending 1/2 enter leave"},
          {"fail", "failed 1/1 error report drop leave"},
          {"give_up", "failed 1/1 error report drop leave"},
          {"refund", "pending 0/1 drop enter leave"},
          {"cancel", "cancelled 1/1 drop leave"}}},
        {"succeeded", after(running, {{Event::succeed}}), {{"reinstate", "pending 1/4 enter"}}},
        {"failed",
         after(running, {{Event::give_up}}),
         {{"retry", "pending 1/2 enter"},
          {"mark_done", "succeeded 1/3 leave"},
          {"reinstate", "pending 1/4 enter"}}},
        {"cancelled",
         after(pending, {{Event::cancel}}),
         {{"retry", "pending 0/1 enter"},
          {"mark_done", "succeeded 0/3 leave"},
          {"reinstate", "pending 0/3 enter"}}},
        {"expired",
         after(with(pending, overdue), {{Event::expire}}),
         {{"retry", "pending 0/1 enter"},
          {"mark_done", "succeeded 0/3 leave"},
          {"reinstate", "pending 0/3 enter"}}},
        {"skipped", after(pending, {{Event::skip}}), {{"reinstate", "pending 0/3 enter"}}},
    };
}

Duration delay_after_failure(Life job) {
    job.run_at = kNow;
    return after(job, {{Event::start}, {Event::fail}}).run_at - kNow;
}

TEST(each_event_does_what_the_table_says) {
    for (const Case& each : cases()) {
        for (size_t kind = 0; kind < kEventNames.size(); kind++) {
            const auto expected = each.allowed.find(kEventNames[kind]);
            const std::string got = outcome(each.job, static_cast<Event::Kind>(kind));
            CHECK(got == (expected != each.allowed.end() ? expected->second : "-"),
                  each.name + ", " + std::string(kEventNames[kind]) + ": " + got);
        }
    }
}

TEST(back_off_doubles_with_failures_and_not_with_snoozes) {
    Life job;
    job.max_attempts = 100;
    for (const Duration expected : {10s, 20s, 40s}) {
        CHECK(delay_after_failure(job) == expected, "after failures");
        job.run_at = kNow;
        job = after(job, {{Event::start}, {Event::snooze}, {Event::start}, {Event::fail}});
    }
    job.attempt = 90;
    CHECK(delay_after_failure(job) == 1h, "at most an hour");
    job.retry_delay = 2h;
    CHECK(delay_after_failure(job) == 2h, "unless retry_delay is longer");
}

TEST(only_a_refund_keeps_the_deadline_for_starting) {
    const Life running =
        after(with(Life{}, [](Life& job) { job.expires_at = kNow + 1h; }), {{Event::start}});
    CHECK(after(running, {{Event::refund}}).expires_at == kNow + 1h, "refund");
    CHECK(!after(running, {{Event::refund}}).started_at, "refund");
    for (const Event::Kind kind : {Event::fail, Event::snooze, Event::succeed}) {
        CHECK(!after(running, {{kind}}).expires_at, kEventNames[kind]);
    }
}

TEST(a_new_definition_leaves_an_attempt_and_new_work_gets_all) {
    Life job = after(Life{}, {{Event::start}, {Event::fail, kNow + 1h}});
    CHECK(job.run_at == kNow + 1h, "a failure can ask for a longer wait");
    Event event{Event::redefine, kNow, kUnblocked, 1, kNow + 2h};
    CHECK(after(job, {event}).max_attempts == 2, "one attempt is left");
    CHECK(after(job, {event}).run_at == kNow + 1h && !after(job, {event}).expires_at,
          "it has started");
    CHECK(after(Life{}, {event}).expires_at == kNow + 2h, "one that has not gets the deadline");
    event = {Event::renew, std::nullopt, kUnblocked, 3};
    CHECK(transition(job, event, kNow)->effects.start_afresh, "what its attempt left goes");
    job = after(job, {event});
    CHECK(job.attempt == 1 && job.max_attempts == 4, "attempts are numbered on");
    CHECK(delay_after_failure(job) == 10s, "the back-off starts again");
    CHECK(!transition(job, event, kNow)->effects.start_afresh, "there is nothing left to drop");
}

TEST(each_event_of_a_run_does_what_the_table_says) {
    // In the order of RunEvent. "-" is a refusal, and "" no run.
    const std::map<RunState, std::array<std::string_view, 8>> table{
        {RunState::none, {"running", "-", "-", "-", "-", "-", "-", "-"}},
        {RunState::awaiting_turn,
         {"-", "", "-", "-", "running", "succeeded", "failed", "cancelled"}},
        {RunState::running, {"-", "", "-", "-", "-", "succeeded", "failed", "cancelled"}},
        {RunState::succeeded, {"running", "", "running", "pending", "-", "-", "-", "-"}},
        {RunState::failed, {"running", "", "running", "pending", "-", "-", "-", "-"}},
        {RunState::cancelled, {"running", "", "running", "pending", "-", "-", "-", "-"}}};
    const auto end_of = [](RunState state) {
        return state >= RunState::succeeded ? std::optional(kNow) : std::nullopt;
    };
    for (const auto& [state, expected] : table) {
        for (size_t event = 0; event < expected.size(); event++) {
            const auto next =
                run_transition({state, end_of(state)}, static_cast<RunEvent>(event), kNow);
            const std::string name =
                std::string(name_of(state)) + ", event " + std::to_string(event);
            CHECK((next ? name_of(next->state) : "-") == expected[event], name);
            CHECK(!next || next->finished_at == end_of(next->state), name);
        }
    }
}

TEST(counts_do_not_overflow) {
    Life job = after(Life{}, {{Event::start}});
    job.max_attempts = INT32_MAX;
    CHECK(after(job, {{Event::snooze}}).max_attempts == INT32_MAX, "snooze");
    CHECK(after(job, {{Event::succeed}, {Event::reinstate}}).max_attempts == INT32_MAX,
          "reinstate");
    CHECK(after(job, {{Event::give_up}, {Event::retry}}).max_attempts == 2, "retry");
}

}  // namespace
