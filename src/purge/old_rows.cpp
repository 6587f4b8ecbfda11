#include "purge/old_rows.h"

#include "pg/subtransaction.h"

namespace recur::purge {
namespace {

constexpr double kSampleBlocks = 400;

pg::Parameter tid_parameter(Place place) {
    auto* tid = static_cast<ItemPointer>(palloc(sizeof(ItemPointerData)));
    BlockIdSet(&tid->ip_blkid, static_cast<BlockNumber>(place >> kOffsetBits));
    tid->ip_posid = static_cast<OffsetNumber>(place);
    return {TIDOID, PointerGetDatum(tid)};
}

std::optional<Place> place_of(std::optional<Datum> datum) {
    if (!datum) {
        return std::nullopt;
    }
    auto* tid = reinterpret_cast<ItemPointer>(DatumGetPointer(*datum));
    return Place{ItemPointerGetBlockNumber(tid)} << kOffsetBits | ItemPointerGetOffsetNumber(tid);
}

// Nothing for an error that another try, or a smaller one, would not get past.
std::optional<Deletion::Outcome> outcome_of(int sqlstate, bool insists) {
    if (sqlstate == ERRCODE_LOCK_NOT_AVAILABLE || sqlstate == ERRCODE_T_R_DEADLOCK_DETECTED ||
        sqlstate == ERRCODE_T_R_SERIALIZATION_FAILURE) {
        return Deletion::met_lock;
    }
    if (!insists && ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION) {
        return Deletion::met_constraint;
    }
    return std::nullopt;
}

}  // namespace

OldRows::OldRows(const Order& order, const pg::Storage& storage, int64 cutoff)
    : table_(order.table_name),
      column_(quote_identifier(order.column)),
      condition_(order.only_where != nullptr ? checked_condition(order) : "true"),
      type_(order.column_type),
      storage_(storage),
      cutoff_(cutoff) {}

int64 OldRows::least_value() const { return type_ == DATEOID ? DATEVAL_NOBEGIN : DT_NOBEGIN; }

int64 OldRows::value_after(int64 value) const {
    const int64 least_finite =
        type_ == DATEOID ? DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE : MIN_TIMESTAMP;
    return std::max(value + 1, least_finite);
}

pg::Parameter OldRows::parameter(int64 value) const {
    return {type_, type_ == DATEOID ? DateADTGetDatum(static_cast<DateADT>(value))
                                    : TimestampGetDatum(value)};
}

double OldRows::share() const {
    const double percent =
        100 * kSampleBlocks / std::max(static_cast<double>(storage_.all_blocks), kSampleBlocks);
    const pg::Rows rows = pg::query(
        psprintf("SELECT pg_catalog.count(*) FILTER (WHERE %s OPERATOR(pg_catalog.<) $1), "
                 "pg_catalog.count(*) FROM %s TABLESAMPLE pg_catalog.system ($2) REPEATABLE (0)",
                 column_, table_),
        {parameter(cutoff_), {FLOAT4OID, Float4GetDatum(static_cast<float4>(percent))}});
    return static_cast<double>(*rows.integer(0)) /
           static_cast<double>(std::max<int64>(*rows.integer(1), 1));
}

// Without statistics the planner would rather sort all the old rows, each time.
std::optional<int64> OldRows::value_ahead(int64 value, int64 count) const {
    const char* sql = psprintf(
        "SELECT %s FROM %s WHERE %s OPERATOR(pg_catalog.>=) $1 AND %s OPERATOR(pg_catalog.<) $2 "
        "ORDER BY 1 OFFSET $3 LIMIT 1",
        column_, table_, column_, column_);
    const auto found = pg::with_settings({{"enable_sort", "off"}}, [&] {
        return pg::query(sql,
                         {parameter(value), parameter(cutoff_), {INT8OID, Int64GetDatum(count)}})
            .value(0);
    });
    if (!found) {
        return std::nullopt;
    }
    return type_ == DATEOID ? DatumGetDateADT(*found) : DatumGetTimestamp(*found);
}

std::optional<Stretch> OldRows::places_of(int64 value) const {
    const pg::Rows rows =
        pg::query(psprintf("SELECT pg_catalog.min(ctid), pg_catalog.max(ctid) FROM %s "
                           "WHERE %s OPERATOR(pg_catalog.=) $1",
                           table_, column_),
                  {parameter(value)});
    const auto first = place_of(rows.value(0));
    return first ? std::optional(Stretch{*first, *place_of(rows.value(1)) + 1}) : std::nullopt;
}

pg::Rows OldRows::run(const char* head, const Span& span, const char* tail) const {
    StringInfoData sql;
    initStringInfo(&sql);
    // In a sweep, an index on the column must not tempt the planner: each batch would walk the
    // entries of all the rows that are already deleted. IS TRUE hides the comparison from it, and
    // also from partition pruning.
    appendStringInfo(&sql, "%s FROM %s WHERE (%s OPERATOR(pg_catalog.<) $2)%s", head, table_,
                     column_, !span.values && storage_.indexed > 0 ? " IS TRUE" : "");
    if (span.values) {
        appendStringInfo(&sql, " AND %s OPERATOR(pg_catalog.>=) $1", column_);
    }
    if (span.places) {
        appendStringInfoString(
            &sql, " AND ctid OPERATOR(pg_catalog.>=) $3 AND ctid OPERATOR(pg_catalog.<) $4");
    }
    if (OidIsValid(span.partition)) {
        appendStringInfoString(&sql, " AND tableoid OPERATOR(pg_catalog.=) $5");
    }
    appendStringInfo(&sql, " AND (\n%s\n) %s", condition_, tail);
    const Stretch values = span.values.value_or(Stretch{least_value(), cutoff_});
    const Stretch places = span.places.value_or(Stretch{0, kLastPlace});
    return pg::query(sql.data, {parameter(values.from),
                                parameter(std::min(values.to, cutoff_)),
                                tid_parameter(places.from),
                                tid_parameter(places.to),
                                {OIDOID, ObjectIdGetDatum(span.partition)}});
}

int64 OldRows::count(const Span& span) const {
    return *run("SELECT pg_catalog.count(*)", span).integer(0);
}

std::optional<Place> OldRows::place_ahead(const Span& span, int64 count) const {
    return place_of(
        run("SELECT ctid", span, psprintf("ORDER BY 1 OFFSET " INT64_FORMAT " LIMIT 1", count))
            .value(0));
}

List* OldRows::partitions_in(const Span& span) const {
    const pg::Rows rows = run("SELECT DISTINCT tableoid", span);
    List* partitions = NIL;
    for (uint64 row = 0; row < rows.count; row++) {
        partitions = lappend_oid(partitions, DatumGetObjectId(*rows.value(0, row)));
    }
    return partitions;
}

// FOR UPDATE SKIP LOCKED would need the right to update, and under row security a policy for it.
Deletion OldRows::remove(const Span& span, const char* patience, bool insists) const {
    int64 rows = 0;
    ErrorData* error = pg::any_error_of([&] {
        rows = pg::with_settings({{"lock_timeout", patience}},
                                 [&] { return static_cast<int64>(run("DELETE", span).count); });
    });
    if (error == nullptr) {
        return {Deletion::done, rows};
    }
    const auto outcome = outcome_of(error->sqlerrcode, insists);
    if (!outcome) {
        ReThrowError(error);
    }
    return {*outcome, 0};
}

}  // namespace recur::purge
