// SQL that runs as the current user, with that user's privileges and row security.
//
//     with_queries([&] {
//         const Rows rows = query("SELECT max(id) FROM t WHERE id < $1", {{INT8OID, limit}});
//         highest = rows.integer(0);
//     });
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

struct Parameter {
    Oid type;
    Datum value;
};

struct Rows {
    SPITupleTable* table;
    uint64 count;  // returned or changed

    // Nothing for NULL, and for a row that is not there.
    [[nodiscard]] std::optional<Datum> value(int column, uint64 row = 0) const {
        bool is_null = row >= count;
        const Datum datum =
            is_null ? 0 : SPI_getbinval(table->vals[row], table->tupdesc, column + 1, &is_null);
        return is_null ? std::nullopt : std::optional(datum);
    }

    // For a bigint.
    [[nodiscard]] std::optional<int64> integer(int column) const {
        const auto datum = value(column);
        return datum ? std::optional(DatumGetInt64(*datum)) : std::nullopt;
    }
};

// What `action` allocates, the rows of its queries included, is freed when it returns.
template <typename Action>
void with_queries(Action action) {
    SPI_connect();
    action();
    SPI_finish();
}

// Planned for these very values, and run under a snapshot of its own.
inline Rows query(const char* sql, std::initializer_list<Parameter> parameters = {}) {
    SPIExecuteOptions options{};
    options.params = makeParamList(static_cast<int>(parameters.size()));
    int position = 0;
    for (const Parameter& each : parameters) {
        options.params->params[position++] = {each.value, false, PARAM_FLAG_CONST, each.type};
    }
    if (const int status = SPI_execute_extended(sql, &options); status < 0) {
        elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));
    }
    return {SPI_tuptable, SPI_processed};
}

struct Setting {
    const char* name;
    const char* value;
};

// As the SET clause of a function. Returns what `action` does.
template <typename Action>
auto with_settings(std::initializer_list<Setting> settings, Action action) {
    const int level = NewGUCNestLevel();
    for (const Setting& each : settings) {
        set_config_option(each.name, each.value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
                          0, false);
    }
    const auto result = action();
    AtEOXact_GUC(true, level);
    return result;
}

}  // namespace recur::pg
