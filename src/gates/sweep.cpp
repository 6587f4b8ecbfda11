#include "gates/sweep.h"

namespace recur::gates {
namespace {

using table::Key;

constexpr int kBatch = 200;

// The first group that begins with `prefix` and comes after `previous`, which may be null.
std::optional<Keys> next_group(Store& store, const table::Index& index, const Keys& prefix,
                               Sweep::Columns columns, const Key* previous) {
    const auto level = static_cast<size_t>(prefix.end() - prefix.begin());
    if (level == columns.size()) {
        return previous == nullptr ? std::optional(prefix) : std::nullopt;
    }
    std::optional<Key> key;
    std::optional<Keys> found;
    if (previous != nullptr) {
        key = previous[level];
        found = next_group(store, index, prefix.with(*key), columns, previous);
    }
    while (!found && (key = store.next_value(index, prefix, *columns.begin()[level], key))) {
        found = next_group(store, index, prefix.with(*key), columns, nullptr);
    }
    return found;
}

Keys copy_in(MemoryContext memory, const Keys& keys) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Keys copy{};
    for (Key key : keys) {
        if (!key.value.isnull && !get_typbyval(key.column->type)) {
            key.value.value = PointerGetDatum(PG_DETOAST_DATUM_COPY(key.value.value));
        }
        copy = copy.with(key);
    }
    MemoryContextSwitchTo(caller);
    return copy;
}

MemoryContext new_memory(MemoryContext parent) {
    return AllocSetContextCreate(parent, "pg_recur sweep", ALLOCSET_DEFAULT_SIZES);
}

}  // namespace

bool Sweep::go_on(Store& store) {
    walks_begun_ = visited_ = 0;
    for (const Watcher* watcher : store.wiring().watchers) {
        watcher->note_all(store, *this);
    }
    const bool is_done = walks_done_ == walks_begun_;
    walks_done_ = is_done ? 0 : walks_done_;
    return is_done;
}

void Sweep::walk(Store& store, const table::Index& index, Columns columns, Visitor visit,
                 void* argument) {
    if (walks_begun_++ != walks_done_) {
        return;
    }
    MemoryContext memory = new_memory(CurrentMemoryContext);
    MemoryContext other = new_memory(CurrentMemoryContext);
    MemoryContext caller = CurrentMemoryContext;
    std::optional<Keys> group = stopped_at_;
    do {
        std::swap(memory, other);
        MemoryContextReset(memory);
        MemoryContextSwitchTo(memory);
        group = next_group(store, index, {}, columns, group ? group->begin() : nullptr);
        if (group) {
            group = copy_in(memory, *group);
            visit(argument, *group);
        }
    } while (group && (++visited_ < kBatch || !store.is_in_a_hurry()));
    MemoryContextSwitchTo(caller);
    stop_at(group);
    walks_done_ += static_cast<int>(!group);
    MemoryContextDelete(memory);
    MemoryContextDelete(other);
}

void Sweep::stop_at(const std::optional<Keys>& group) {
    stopped_at_.reset();
    if (memory_ != nullptr) {
        MemoryContextDelete(std::exchange(memory_, nullptr));
    }
    if (group) {
        memory_ = new_memory(TopMemoryContext);
        stopped_at_ = copy_in(memory_, *group);
    }
}

}  // namespace recur::gates
