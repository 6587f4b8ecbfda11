#include "schedules/after.h"

#include "gates/events.h"
#include "gates/requests.h"
#include "pg/array.h"
#include "pg/role.h"
#include "schedules/after_gate.h"
#include "schedules/saving.h"

namespace recur::schedules {

using namespace gates;

namespace {

template <typename Visit>
void for_each_name(const Row& schedule, Visit visit) {
    if (const auto after = schedule.find(schedule::after)) {
        pg::for_each_element(*after, [&](NullableDatum name) {
            visit(name.isnull ? "" : pg::text_view(name.value));
        });
    }
}

bool names(const Row& schedule, std::string_view name) {
    bool found = false;
    for_each_name(schedule, [&](std::string_view each) { found = found || each == name; });
    return found;
}

bool may_wait_for(const Row& schedule, const Row& awaited) {
    return has_privs_of_role(pg::role_oid(schedule.get(schedule::owner)),
                             pg::role_oid(awaited.get(schedule::owner)));
}

void require_awaitable(Store& store, const Row& schedule, std::string_view name) {
    const auto awaited = store.first(schedule::by_name, {equal(schedule::name, name)});
    if (!awaited) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("schedule \"%s\" does not exist", pg::c_string(name)),
                errhint("Create a schedule before those that come after it. Names match exactly; "
                        "see recur.schedules."));
    }
    if (!may_wait_for(schedule, *awaited)) {
        ereport(
            ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("schedule \"%s\" belongs to another role", pg::c_string(name)),
            errhint(
                "To come after a schedule, the owner of this one needs its owner's privileges."));
    }
}

struct Walk {
    bool comes_back = false;
    TransactionId writer = InvalidTransactionId;  // of an uncommitted row on the way
};

// Follows `after` from a schedule, each other schedule once.
Walk walk_from(Store& store, const Row& start, bool with_uncommitted) {
    Walk walk;
    MemoryContext memory = CurrentMemoryContext;
    HASHCTL options{};
    options.keysize = options.entrysize = sizeof(ItemPointerData);
    options.hcxt = memory;
    HTAB* seen = hash_create("pg_recur after", 16, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    List* to_visit = NIL;
    const auto go_on_from = [&](const Row& schedule) {
        MemoryContext row = MemoryContextSwitchTo(memory);
        for_each_name(schedule, [&](std::string_view name) {
            walk.comes_back = walk.comes_back || name == start.get(schedule::name);
            to_visit = lappend(to_visit, pg::c_string(name));
        });
        MemoryContextSwitchTo(row);
    };
    go_on_from(start);
    for (int i = 0; i < list_length(to_visit) && !walk.comes_back; i++) {
        const auto visit = [&](Row& schedule) {
            bool was_seen = false;
            hash_search(seen, &schedule.tid, HASH_ENTER, &was_seen);
            if (schedule.presence == Presence::arriving) {
                walk.writer = HeapTupleHeaderGetXmin(schedule.stored->t_data);
            }
            if (!was_seen) {
                go_on_from(schedule);
            }
            return Next::go_on;
        };
        store.for_each(schedule::by_name,
                       {equal(schedule::name, static_cast<char*>(list_nth(to_visit, i)))}, visit,
                       {ForwardScanDirection, with_uncommitted});
    }
    hash_destroy(seen);
    list_free_deep(to_visit);
    return walk;
}

void refuse_cycle(Store& store, const Row& schedule) {
    for (Walk walk; (walk = walk_from(store, schedule, true)).comes_back;) {
        if (!TransactionIdIsValid(walk.writer) || walk_from(store, schedule, false).comes_back) {
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("schedule \"%s\" would come after itself",
                           pg::c_string(schedule.get(schedule::name))),
                    errhint("Look at the column \"after\" of recur.schedules, and take one "
                            "schedule out of the cycle."));
        }
        XactLockTableWait(walk.writer, nullptr, nullptr, XLTW_None);
    }
}

void follow_rename(Store& store, const Row& before, const Row& renamed) {
    const std::string_view old_name = before.get(schedule::name);
    const auto follows = [&](const Row& other) {
        return names(other, old_name) && may_wait_for(other, before);
    };
    store.for_each(schedule::with_after, {}, [&](Row& other) {
        if (follows(other) && store.lock(other, Wait::yes) == Lock::taken && follows(other)) {
            ArrayBuildState* after = initArrayResult(TEXTOID, CurrentMemoryContext, false);
            for_each_name(other, [&](std::string_view name) {
                accumArrayResult(
                    after, pg::text_datum(name == old_name ? renamed.get(schedule::name) : name),
                    false, TEXTOID, CurrentMemoryContext);
            });
            other.set(schedule::after, makeArrayResult(after, CurrentMemoryContext));
            save_schedule(store, other);
        }
        return Next::go_on;
    });
    note_awaited(store, old_name);
}

}  // namespace

void apply_after(Store& store, const Row* before, const Row& schedule) {
    const auto has_changed = [&](const table::AnyColumn& column) {
        return before == nullptr || !same_value(column, *before, schedule);
    };
    // Before the names are looked up, since a schedule that names itself is no missing one.
    if (schedule.has(schedule::after) &&
        (has_changed(schedule::after) || has_changed(schedule::name))) {
        refuse_cycle(store, schedule);
    }
    for_each_name(schedule, [&](std::string_view name) {
        if (has_changed(schedule::owner) || !names(*before, name)) {
            require_awaitable(store, schedule, name);
        }
    });
    if (before != nullptr && has_changed(schedule::name)) {
        follow_rename(store, *before, schedule);
    }
    if (before != nullptr && has_changed(schedule::after)) {
        change_jobs(store, job::turns, {same_as(job::schedule_id, schedule, schedule::id)},
                    Wait::yes, is_pending, [&](Row& job) { edit_job(store, job, [] {}); });
    }
    note_awaited(store, schedule.get(schedule::name));
}

}  // namespace recur::schedules
