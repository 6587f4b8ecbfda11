// Builds a jsonb object from SQL values, as jsonb_build_object() does.
#pragma once

#include "pg/text.h"

namespace recur::pg {

class JsonObject {
public:
    JsonObject& add(const char* key, Oid type, NullableDatum value) {
        int16 length = 0;
        bool by_value = false;
        get_typlenbyval(type, &length, &by_value);
        arguments_ = lappend(arguments_,
                             makeConst(TEXTOID, -1, InvalidOid, -1, text_datum(key), false, false));
        arguments_ = lappend(arguments_, makeConst(type, -1, InvalidOid, length, value.value,
                                                   value.isnull, by_value));
        return *this;
    }

    JsonObject& add(const char* key, std::optional<std::string_view> text) {
        return add(key, TEXTOID, {text ? text_datum(*text) : 0, !text});
    }

    // Called with an expression, because the function learns its arguments' types from that.
    [[nodiscard]] Datum build() const {
        const int count = list_length(arguments_);
        if (count == 0) {
            return OidFunctionCall0(F_JSONB_BUILD_OBJECT_);
        }
        FmgrInfo function;
        fmgr_info(F_JSONB_BUILD_OBJECT_ANY, &function);
        function.fn_expr = reinterpret_cast<Node*>(makeFuncExpr(
            function.fn_oid, JSONBOID, arguments_, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
        auto* call = static_cast<FunctionCallInfo>(palloc(SizeForFunctionCallInfo(count)));
        InitFunctionCallInfoData(*call, &function, count, InvalidOid, nullptr, nullptr);
        for (int i = 0; i < count; i++) {
            const auto* argument = list_nth_node(Const, arguments_, i);
            call->args[i] = {argument->constvalue, argument->constisnull};
        }
        return FunctionCallInvoke(call);
    }

private:
    List* arguments_ = NIL;
};

}  // namespace recur::pg
