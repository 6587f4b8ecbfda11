#include "pg_cron/origin.h"

#include "pg/json.h"
#include "table/schema.h"

namespace recur::pg_cron {
namespace {

constexpr const char* kKey = "pg_cron";

const JsonbValue* member(JsonbContainer* container, const char* key) {
    return JsonContainerIsObject(container)
               ? getKeyJsonValueFromContainer(container, key, static_cast<int>(strlen(key)),
                                              nullptr)
               : nullptr;
}

Text text_member(JsonbContainer* object, const char* key) {
    const JsonbValue* value = member(object, key);
    if (value == nullptr || value->type != jbvString) {
        return std::nullopt;
    }
    return std::string_view(value->val.string.val, value->val.string.len);
}

}  // namespace

std::optional<Origin> origin_of(const table::Row& row) {
    const bool is_job = row.table == table::Table::jobs;
    if (!row.has(is_job ? job::command : schedule::command)) {
        return std::nullopt;
    }
    const JsonbValue* value =
        member(&DatumGetJsonbP(row.get(is_job ? job::payload : schedule::payload))->root, kKey);
    if (value == nullptr || value->type != jbvBinary ||
        !JsonContainerIsObject(value->val.binary.data)) {
        return std::nullopt;
    }
    JsonbContainer* object = value->val.binary.data;
    const JsonbValue* jobid = member(object, "jobid");
    return Origin{text_member(object, "jobname"), text_member(object, "schedule"),
                  text_member(object, "cron"), text_member(object, "nodename"),
                  jobid != nullptr && jobid->type == jbvNumeric ? jobid->val.numeric : nullptr};
}

Datum payload_for(const Origin& origin) {
    const Datum object = pg::JsonObject()
                             .add("jobname", origin.jobname)
                             .add("schedule", origin.schedule)
                             .add("cron", origin.cron)
                             .add("nodename", origin.nodename)
                             .add("jobid", NUMERICOID,
                                  {NumericGetDatum(origin.old_jobid), origin.old_jobid == nullptr})
                             .build();
    return DirectFunctionCall1(jsonb_strip_nulls,
                               pg::JsonObject().add(kKey, JSONBOID, {object, false}).build());
}

}  // namespace recur::pg_cron
