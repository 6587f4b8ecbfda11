#include "schedules/change_log.h"

#include "job/options.h"
#include "pg/json.h"
#include "pg/role.h"
#include "upkeep/history.h"

namespace recur::schedules {
namespace {

constexpr const char* kNamesakeKey = "id";

// A side that is no schedule, before a creation or after a removal, has no values.
Datum differences(const Row& row, const Row& other) {
    pg::JsonObject values;
    if (!row.has(schedule::id)) {
        return values.build();
    }
    const auto add_if_changed = [&](const table::AnyColumn& column) {
        if (!same_value(column, row, other)) {
            values.add(column.name, column.type, row.datum(column));
        }
    };
    for (const jobs::Option& option : jobs::kOptions) {
        add_if_changed(*option.column);
    }
    if (other.has(schedule::id)) {
        add_if_changed(schedule::name);
        add_if_changed(schedule::paused);
    }
    if (other.has(schedule::id) && !same_value(schedule::owner, row, other)) {
        values.add("owner", pg::role_name(row.get(schedule::owner)));
    }
    return values.build();
}

std::optional<Row> find_creation(Store& store, int64 schedule_id) {
    auto oldest =
        store.first(schedule_change::history, {equal(schedule_change::schedule_id, schedule_id)});
    return oldest && oldest->get(schedule_change::action) == "create" ? oldest : std::nullopt;
}

}  // namespace

void log_change(Store& store, std::string_view action, const Row& before, const Row& after) {
    const Row& schedule = after.has(schedule::id) ? after : before;
    const int64 id = schedule.get(schedule::id);
    // The time is part of the key, and the clock may have been set back.
    const auto latest = store.first(schedule_change::history,
                                    {equal(schedule_change::schedule_id, id)}, table::kBackward);
    const WallTime earliest =
        latest ? add(latest->get(schedule_change::changed_at), 1us) : kLongAgo;

    Row change(jobs::Table::schedule_changes);
    change.set(schedule_change::schedule_id, id);
    change.copy(schedule_change::schedule_name, schedule, schedule::name);
    change.set(schedule_change::changed_at, std::max(pg::now(), earliest));
    change.set(schedule_change::changed_by, GetUserNameFromId(GetSessionUserId(), false));
    change.set(schedule_change::action, action);
    change.set(schedule_change::old_values, differences(before, after));
    change.set(schedule_change::new_values, differences(after, before));
    change.copy(schedule_change::owner, schedule, schedule::owner);
    change.set(schedule_change::kept, false);
    store.insert(change);
    if (latest) {
        upkeep::release_oldest_kept(store, upkeep::kChangeHistory, id);
    }
}

void log_namesake(Store& store, const Row& schedule, int64 removed_id) {
    auto creation = find_creation(store, schedule.get(schedule::id));
    if (creation && store.lock(*creation, jobs::Wait::yes) == jobs::Lock::taken) {
        creation->set(schedule_change::old_values,
                      pg::JsonObject()
                          .add(kNamesakeKey, INT8OID, {Int64GetDatum(removed_id), false})
                          .build());
        store.update(*creation);
    }
}

std::optional<int64> logged_namesake(Store& store, int64 schedule_id) {
    const auto creation = find_creation(store, schedule_id);
    Jsonb* values = creation ? DatumGetJsonbP(creation->get(schedule_change::old_values)) : nullptr;
    JsonbValue id;
    if (values == nullptr || !JB_ROOT_IS_OBJECT(values) ||
        getKeyJsonValueFromContainer(&values->root, kNamesakeKey,
                                     static_cast<int>(strlen(kNamesakeKey)), &id) == nullptr ||
        id.type != jbvNumeric) {
        return std::nullopt;
    }
    return DatumGetInt64(DirectFunctionCall1(numeric_int8, NumericGetDatum(id.val.numeric)));
}

}  // namespace recur::schedules
