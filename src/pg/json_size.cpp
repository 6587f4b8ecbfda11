#include "pg/json_size.h"

namespace recur::pg {
namespace {

size_t length_of_string(std::string_view text) {
    size_t length = text.size() + strlen("\"\"");
    for (const unsigned char each : text) {
        const bool has_letter = each != '\0' && strchr("\b\f\n\r\t\"\\", each) != nullptr;
        length += has_letter ? strlen("\\") : each < ' ' ? strlen("\\u000") : 0;
    }
    return length;
}

size_t length_of_scalar(const JsonbValue& value) {
    switch (value.type) {
        case jbvString:
            return length_of_string(
                {value.val.string.val, static_cast<size_t>(value.val.string.len)});
        case jbvNumeric: {
            char* digits = DatumGetCString(
                DirectFunctionCall1(numeric_out, NumericGetDatum(value.val.numeric)));
            const size_t length = strlen(digits);
            pfree(digits);
            return length;
        }
        case jbvBool:
            return strlen(value.val.boolean ? "true" : "false");
        default:
            return strlen("null");
    }
}

// Its brackets, and the ", " between its members.
size_t length_of_container(int members) { return 2 * static_cast<size_t>(std::max(members, 1)); }

}  // namespace

bool prints_longer_than(Jsonb* value, size_t limit) {
    JsonbIterator* iterator = JsonbIteratorInit(&value->root);
    size_t length = 0;
    JsonbValue part;
    for (JsonbIteratorToken token{};
         length <= limit && (token = JsonbIteratorNext(&iterator, &part, false)) != WJB_DONE;) {
        if (token == WJB_BEGIN_ARRAY) {
            length += part.val.array.rawScalar ? 0 : length_of_container(part.val.array.nElems);
        } else if (token == WJB_BEGIN_OBJECT) {
            length += length_of_container(part.val.object.nPairs);
        } else if (token == WJB_KEY || token == WJB_VALUE || token == WJB_ELEM) {
            length += length_of_scalar(part) + (token == WJB_KEY ? strlen(": ") : 0);
        }
    }
    return length > limit;
}

}  // namespace recur::pg
