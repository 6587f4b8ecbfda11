// The rows of a function that has called InitMaterializedSRF().
#pragma once

#include "table/row.h"

namespace recur::api {

inline NullableDatum column_value(NullableDatum value) { return value; }

template <typename T>
NullableDatum column_value(const std::optional<T>& value) {
    return {value ? table::to_datum(*value) : 0, !value};
}

template <typename T>
NullableDatum column_value(const T& value) {
    return {table::to_datum(value), false};
}

template <typename... Columns>
void add_row(FunctionCallInfo call, const Columns&... each) {
    const ReturnSetInfo* result = castNode(ReturnSetInfo, call->resultinfo);
    const std::array<NullableDatum, sizeof...(each)> columns{column_value(each)...};
    std::array<Datum, sizeof...(each)> values{};
    std::array<bool, sizeof...(each)> nulls{};
    for (size_t i = 0; i < columns.size(); i++) {
        values[i] = columns[i].value;
        nulls[i] = columns[i].isnull;
    }
    tuplestore_putvalues(result->setResult, result->setDesc, values.data(), nulls.data());
}

}  // namespace recur::api
