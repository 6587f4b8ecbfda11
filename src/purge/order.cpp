#include "purge/order.h"

#include "pg/error_callback.h"
#include "pg/excerpt.h"
#include "pg/query.h"
#include "pg/user_table.h"

namespace recur::purge {
namespace {

constexpr const char* kExample =
    R"(Give an object such as {"table_name": "events", "column_name": "at", "keep": "90 days"}. )"
    "It may also have only_where and stop_after.";
constexpr const char* kIntervalHint =
    R"(Give a length of time with its unit, such as "90 days" or "2 hours".)";
constexpr const char* kConditionHint =
    "Give only_where one condition on the table's columns, as it would follow WHERE.";

struct Payload {
    const char* table_name = nullptr;
    const char* column_name = nullptr;
    const char* keep = nullptr;
    const char* stop_after = nullptr;
    const char* only_where = nullptr;
};

struct Key {
    const char* name;
    const char* Payload::*field;

    const char* hint;
};

constexpr std::array<Key, 5> kKeys{{{"table_name", &Payload::table_name, kExample},
                                    {"column_name", &Payload::column_name, kExample},
                                    {"keep", &Payload::keep, kIntervalHint},
                                    {"stop_after", &Payload::stop_after, kIntervalHint},
                                    {"only_where", &Payload::only_where, kConditionHint}}};

[[noreturn]] void refuse(const char* message, const char* hint) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s", message),
            errhint("%s", hint));
}

// Turns PostgreSQL's complaint about a value into a refusal of it.
void as_refusal(void* hint) {
    const int category = ERRCODE_TO_CATEGORY(geterrcode());
    if (geterrcode() != ERRCODE_INSUFFICIENT_PRIVILEGE &&
        (category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_FEATURE_NOT_SUPPORTED ||
         category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
         category == ERRCODE_INVALID_SCHEMA_NAME)) {
        errcode(ERRCODE_INVALID_PARAMETER_VALUE);
        errhint("%s", static_cast<const char*>(hint));
        errposition(0);
    }
}

template <typename Action>
auto refusing_with(const char* hint, Action action) {
    return pg::with_error_callback(as_refusal, const_cast<char*>(hint), action);
}

const Key& key_named(const JsonbValue& name) {
    const std::string_view text(name.val.string.val, name.val.string.len);
    const auto* key = std::find_if(kKeys.begin(), kKeys.end(),
                                   [&](const Key& each) { return each.name == text; });
    if (key == kKeys.end()) {
        refuse(psprintf("payload has unknown key \"%s\"", pg::excerpt(text)), kExample);
    }
    return *key;
}

Payload read_payload(Jsonb* document) {
    if (!JB_ROOT_IS_OBJECT(document)) {
        refuse("payload is not a JSON object", kExample);
    }
    Payload payload;
    JsonbIterator* iterator = JsonbIteratorInit(&document->root);
    JsonbValue value;
    JsonbIteratorNext(&iterator, &value, true);
    while (JsonbIteratorNext(&iterator, &value, true) == WJB_KEY) {
        const Key& key = key_named(value);
        JsonbIteratorNext(&iterator, &value, true);
        if (value.type == jbvString) {
            payload.*key.field = pnstrdup(value.val.string.val, value.val.string.len);
        } else if (value.type != jbvNull || key.field == &Payload::only_where) {
            // A condition that came out as NULL by mistake must not widen the purge.
            refuse(psprintf("%s is not a string", key.name), key.hint);
        }
    }
    const auto require = [](const char* given, const char* key) {
        if (given == nullptr) {
            refuse(psprintf("payload has no %s", key), kExample);
        }
    };
    require(payload.table_name, "table_name");
    require(payload.column_name, "column_name");
    require(payload.keep, "keep");
    return payload;
}

// PostgreSQL reads a number with no unit behind it as seconds.
bool lacks_unit(std::string_view text) {
    const size_t last = text.find_last_not_of(" \t\r\n");
    const size_t space = text.find_last_of(" \t\r\n", last);
    const std::string_view word(text.data() + (space + 1), last - space);
    return word.find_first_not_of("0123456789.+-@") == std::string_view::npos;
}

// PostgreSQL reads "3M" as minutes. Whoever meant months would lose nearly every row.
void refuse_unit_m(const char* keep) {
    const std::string_view text = keep;
    const auto is_letter = [&](size_t at) {
        return at < text.size() && isalpha(static_cast<unsigned char>(text[at])) != 0;
    };
    // The form of ISO 8601 tells them apart.
    if (keep[0] == 'P') {
        return;
    }
    for (size_t at = 1; at < text.size(); at++) {
        if ((text[at] == 'm' || text[at] == 'M') && !is_letter(at - 1) && !is_letter(at + 1)) {
            refuse(psprintf("keep \"%s\" has two readings", pg::excerpt(text)),
                   R"(In place of "m", write "months" or "minutes".)");
        }
    }
}

// Also refuses one that is infinite, or that reaches outside the range of timestamps.
Interval* checked_interval(const char* key, const char* text, bool may_be_zero) {
    if (lacks_unit(text)) {
        refuse(psprintf("%s \"%s\" has no unit", key, pg::excerpt(text)), kIntervalHint);
    }
    const Datum now = TimestampTzGetDatum(GetCurrentTransactionStartTimestamp());
    Datum earlier = 0;
    const Datum interval = refusing_with(kIntervalHint, [&] {
        const Datum value = DirectFunctionCall3(interval_in, CStringGetDatum(text),
                                                ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
        earlier = DirectFunctionCall2(timestamp_mi_interval, now, value);
        return value;
    });
    if (TIMESTAMP_NOT_FINITE(DatumGetTimestamp(earlier)) ||
        DatumGetTimestamp(earlier) > DatumGetTimestamp(now) - (may_be_zero ? 0 : 1)) {
        refuse(psprintf("%s must be finite and %s", key, may_be_zero ? "not negative" : "positive"),
               kIntervalHint);
    }
    return DatumGetIntervalP(interval);
}

void read_column(Order& order, const char* name) {
    constexpr const char* kHint =
        "Give column_name one of the table's columns of type timestamptz, timestamp or date.";
    const AttrNumber column = pg::find_column(order.table, name);
    if (column == InvalidAttrNumber) {
        refuse(psprintf("table %s has no column \"%s\"", order.table_name, pg::excerpt(name)),
               kHint);
    }
    order.column = get_attname(order.table, column, false);
    order.column_type = getBaseType(get_atttype(order.table, column));
    if (order.column_type != TIMESTAMPTZOID && order.column_type != TIMESTAMPOID &&
        order.column_type != DATEOID) {
        refuse(psprintf("column \"%s\" is of type %s", order.column,
                        format_type_be(get_atttype(order.table, column))),
               kHint);
    }
}

// Text that parses after WHERE closes no parenthesis that it has not opened, and text that parses
// between parentheses has no clause or statement behind it.
Node* analyzed_condition(const Order& order) {
    raw_parser(psprintf("SELECT WHERE %s", order.only_where), RAW_PARSE_DEFAULT);
    const char* sql = psprintf("SELECT FROM %s WHERE (\n%s\n)", order.table_name, order.only_where);
    auto* statement = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT));
    return parse_analyze_fixedparams(statement, sql, nullptr, 0, nullptr)->jointree->quals;
}

// When the clocks go back, PostgreSQL reads a repeated time as the later of the two. So if
// `instant` is in the first round, the whole repeated stretch comes after it.
Timestamp first_local_time_from(TimestampTz instant) {
    const auto is_before = [&](Timestamp local) {
        return DatumGetTimestampTz(
                   DirectFunctionCall1(timestamp_timestamptz, TimestampGetDatum(local))) < instant;
    };
    Timestamp high =
        DatumGetTimestamp(DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(instant)));
    if (DatumGetTimestampTz(DirectFunctionCall1(timestamp_timestamptz, TimestampGetDatum(high))) ==
        instant) {
        return high;
    }
    for (Timestamp low = high - 2 * USECS_PER_DAY; low + 1 < high;) {
        const Timestamp middle = low + (high - low) / 2;
        (is_before(middle) ? low : high) = middle;
    }
    return high;
}

int64 cutoff_in_session_zone(const Order& order, TimestampTz scheduled_for) {
    // '1 month -29 days' is negative in March.
    const TimestampTz cutoff =
        std::min(scheduled_for, DatumGetTimestampTz(DirectFunctionCall2(
                                    timestamptz_mi_interval, TimestampTzGetDatum(scheduled_for),
                                    IntervalPGetDatum(order.keep))));
    if (order.column_type == TIMESTAMPTZOID) {
        return cutoff;
    }
    const Timestamp local = first_local_time_from(cutoff);
    if (order.column_type == TIMESTAMPOID) {
        return local;
    }
    return DatumGetDateADT(DirectFunctionCall1(timestamp_date, TimestampGetDatum(local - 1))) + 1;
}

}  // namespace

Order read_order(Jsonb* payload) {
    const Payload given = read_payload(payload);
    Order order{};
    order.table = pg::checked_table("table_name", given.table_name, ACL_SELECT | ACL_DELETE);
    order.table_name = pg::qualified_table_name(order.table);
    read_column(order, given.column_name);
    order.keep = checked_interval("keep", given.keep, true);
    refuse_unit_m(given.keep);
    if (given.stop_after != nullptr) {
        order.stop_after = checked_interval("stop_after", given.stop_after, false);
    }
    order.only_where = given.only_where;
    return order;
}

// The user's own text is kept if all its names are the table's or PostgreSQL's.
const char* checked_condition(const Order& order) {
    Node* condition = refusing_with(kConditionHint, [&] { return analyzed_condition(order); });
    List* context = deparse_context_for(get_rel_name(order.table), order.table);
    const auto deparse = [&] { return deparse_expression(condition, context, false, false); };
    return pg::with_settings(
        {{"datestyle", "ISO"}, {"intervalstyle", "postgres"}, {"extra_float_digits", "1"}}, [&] {
            const char* qualified = pg::with_settings({{"search_path", "pg_catalog"}}, deparse);
            return strcmp(qualified, deparse()) == 0 ? order.only_where : qualified;
        });
}

int64 cutoff_of(const Order& order, WallTime scheduled_for, const char* zone) {
    const auto compute = [&] {
        return cutoff_in_session_zone(order, pg::timestamp(scheduled_for));
    };
    return zone != nullptr ? pg::with_settings({{"timezone", zone}}, compute) : compute();
}

}  // namespace recur::purge
