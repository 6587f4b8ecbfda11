#include "gates/events.h"

#include "gates/requests.h"
#include "job/position.h"

namespace recur::gates {
namespace {

void tell_watchers(Store& store, const Change& change) {
    for (const Watcher* watcher : store.wiring().watchers) {
        watcher->on_change(store, change);
    }
}

void pass_gates(Store& store, const Row& before, Row& job, Arrival arrival) {
    const Span<const Gate*> gates = store.wiring().gates;
    const Gate* const* next = gates.begin();
    if (arrival == Arrival::released) {
        next =
            std::find_if(next, gates.end(), [&](const Gate* gate) { return gate->holds(before); });
        next += static_cast<int>(next != gates.end());
    }
    Blocker blocker = kUnblocked;
    for (; next != gates.end() && blocker == kUnblocked; next++) {
        blocker = (*next)->blocks(store, before, job, arrival);
    }
    set_blocker(job, blocker);
}

std::optional<Arrival> arrival_of(const Change& change) {
    if (!is_pending(change.job)) {
        return std::nullopt;
    }
    if (change.kind == Change::edited) {
        return Arrival::edited;
    }
    if (change.effects.enter_gates) {
        return Arrival::returned;
    }
    return is_ready(change.job) ? std::optional(Arrival::released) : std::nullopt;
}

void let_watchers_amend(Store& store, Row& job, const Change& change) {
    for (const Watcher* watcher : store.wiring().watchers) {
        watcher->amend(store, change, job);
    }
}

void update(Store& store, Row& job, const Change& change) {
    let_watchers_amend(store, job, change);
    if (const auto arrival = arrival_of(change)) {
        pass_gates(store, change.before, job, *arrival);
    }
    write(store, job, change);
    tell_watchers(store, change);
}

}  // namespace

std::optional<Transition> foresee(Store& store, const Row& job, const Event& event, WallTime now) {
    Life life = life_of(job);
    // Only a job that has run can have a request.
    const bool depends_on_it = event.kind == Event::fail || event.kind == Event::give_up ||
                               (event.kind == Event::start && life.started_at);
    life.cancel_requested = depends_on_it && cancel_is_requested(store, job.get(job::id));
    if (event.kind == Event::fail || event.kind == Event::refund) {
        const auto reached = position::find(store, job);
        life.has_position = reached.has_value();
        life.can_go_on = !reached || position::obstacle(*reached) == nullptr;
    }
    return transition(life, event, now);
}

void carry_out(Store& store, Row& job, const Transition& transition, const Failure* failure) {
    Assert(transition.effects.record_error == (failure != nullptr));
    const Row before = job;
    if (failure != nullptr) {
        Failure explained = *failure;
        explained.hint = position::add_obstacle_to(failure->hint, store, job);
        job.set(job::last_error, record_error(store, job, explained, transition.at));
    }
    set_life(job, transition.next);
    update(store, job, {Change::advanced, before, job, transition.effects, failure});
}

bool try_unlocked(Store& store, Row& job, const Transition& transition) {
    Assert(transition.next.state == State::running || transition.next.state == State::succeeded);
    const Row before = job;
    const Change change{Change::advanced, before, job, transition.effects};
    set_life(job, transition.next);
    let_watchers_amend(store, job, change);
    if (!try_write(store, job)) {
        job = before;
        return false;
    }
    tell_watchers(store, change);
    return true;
}

bool apply(Store& store, Row& job, const Event& event, const Failure* failure) {
    const auto transition = foresee(store, job, event, pg::now());
    if (transition) {
        position::follow(store, job, event.kind);
        carry_out(store, job, *transition, failure);
    }
    return transition.has_value();
}

bool apply(Store& store, Row& first, RunEvent event) {
    const Row before = first;
    const bool is_possible = advance_run(first, event);
    if (is_possible) {
        rewrite_job(store, first, before);
    }
    return is_possible;
}

void insert_job(Store& store, Row& job, Blocker blocked_by) {
    Assert(is_pending(job));
    job.set(job::id, store.next_id(Table::jobs));
    set_blocker(job, blocked_by);
    pass_gates(store, job, job, Arrival::inserted);
    tell_watchers(store, write_new(store, job));
}

void rewrite_job(Store& store, Row& job, const Row& before, const Effects& effects) {
    Assert(same_value(job::state, job, before) && same_value(job::attempt, job, before));
    update(store, job, {Change::edited, before, job, effects});
}

void erase_job(Store& store, const Row& job) { tell_watchers(store, write_off(store, job)); }

void touch_job(Store& store, const Row& job) { tell_watchers(store, {Change::touched, job, job}); }

}  // namespace recur::gates
