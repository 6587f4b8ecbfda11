#include "table/row.h"

namespace recur::table {

bool same_value(const AnyColumn& column, NullableDatum left, NullableDatum right) {
    if (left.isnull || right.isnull) {
        return left.isnull == right.isnull;
    }
    int16 length = -1;
    bool by_value = false;
    if (column.type != kRoleType) {
        get_typlenbyval(column.type, &length, &by_value);
    }
    return datum_image_eq(left.value, right.value, by_value, length);
}

NullableDatum parse_value(const AnyColumn& column, const char* text) {
    if (text == nullptr) {
        return {0, true};
    }
    Oid input = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(column.type, &input, &parameter);
    return {OidInputFunctionCall(input, pstrdup(text), parameter, -1), false};
}

}  // namespace recur::table
