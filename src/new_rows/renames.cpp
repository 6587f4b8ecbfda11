#include "new_rows/renames.h"

#include "gates/events.h"
#include "new_rows/bookmarks.h"
#include "new_rows/source.h"
#include "pg/role.h"
#include "schedules/removed.h"

namespace recur::new_rows {

using namespace gates;

namespace {

struct Earlier {
    const char* table = nullptr;
    int64 bookmark = 0;
};

Earlier earlier_of(Store& store, const Row& wanted, const Row* existing) {
    const auto row = existing != nullptr
                         ? find_schedule(store, existing->get(schedule::id))
                         : schedules::find_removed(store, wanted.get(schedule::name),
                                                   wanted.get(schedule::owner));
    if (!row) {
        return {};
    }
    const auto table =
        row->find(existing != nullptr ? schedule::new_rows_of : removed_schedule::new_rows_of);
    const auto bookmark =
        row->find(existing != nullptr ? schedule::bookmark : removed_schedule::bookmark);
    return table && bookmark ? Earlier{pg::c_string(*table), *bookmark} : Earlier{};
}

// ALTER TABLE ... RENAME leaves the sequence its name, which PostgreSQL made from the table's.
bool is_renamed_from(const RangeVar& old, const Source& source) {
    return get_namespace_oid(old.schemaname, true) == get_rel_namespace(source.table) &&
           strcmp(get_rel_name(source.sequence),
                  makeObjectName(old.relname, source.column, "seq")) == 0;
}

void require_no_holder(Store& store, const Row& wanted, const Row* existing, const char* table) {
    const Row& labelled = existing != nullptr ? *existing : wanted;
    store.for_each(
        range::by_name, {same_as(range::schedule_name, labelled, schedule::name)}, [&](Row& range) {
            const auto run = find_job(store, range.get(range::run_id));
            if (run && range.get(range::new_rows_of) == table && is_fixed(range) &&
                !is_empty(range) && has_owner(range, labelled, schedule::owner) &&
                (is(*run, State::running) || is(*run, State::succeeded) ||
                 has_committed(store, *run))) {
                ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("%s still holds new rows of table %s", describe_job(*run), table),
                        errhint("Let that run end. If it has failed, use recur.mark_done(), or "
                                "give the table its name back and use recur.retry()."));
            }
            return Next::go_on;
        });
}

}  // namespace

void keep_bookmark_of_renamed(Store& store, Row& wanted, const Row* existing) {
    const auto table = wanted.find(schedule::new_rows_of);
    if (!table || (existing != nullptr && existing->find(schedule::new_rows_of) == table)) {
        return;
    }
    const Earlier earlier = earlier_of(store, wanted, existing);
    const RangeVar* old = earlier.table != nullptr ? read_table_name(earlier.table) : nullptr;
    if (old == nullptr || OidIsValid(table_named(old))) {
        return;
    }
    const Source source = *find_source(*table, pg::role_oid(wanted.get(schedule::owner)), true);
    if (source.problem || source.last_id < earlier.bookmark) {
        return;
    }
    const bool is_moved =
        existing != nullptr && strcmp(old->relname, get_rel_name(source.table)) == 0;
    const char* name = quote_literal_cstr(pg::c_string(wanted.get(schedule::name)));
    if (!is_moved && !is_renamed_from(*old, source)) {
        ereport(
            WARNING,
            errmsg("the bookmark starts again, before the first row of table %s",
                   pg::c_string(*table)),
            errhint("If that is %s by a new name, run SELECT recur.set_bookmark(%s, " INT64_FORMAT
                    ").",
                    earlier.table, name, earlier.bookmark));
        return;
    }
    require_no_holder(store, wanted, existing, earlier.table);
    // Again, since a run may have moved it just before that look.
    wanted.set(schedule::bookmark, earlier_of(store, wanted, existing).bookmark);
}

}  // namespace recur::new_rows
