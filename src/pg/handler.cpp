#include "pg/handler.h"

#include "pg/compat.h"
#include "pg/error_callback.h"
#include "pg/json.h"

namespace recur::pg {
namespace {

constexpr const char* kSignatureHint =
    "A handler is a function or procedure of one argument: jsonb, a composite type, or for batches "
    "an array of either.";

Oid payload_type_of(Oid argument_type) {
    const Oid element = get_element_type(argument_type);
    return OidIsValid(element) ? element : argument_type;
}

// Invalid unless the function could be a handler.
Oid handler_argument_type(Oid function) {
    Oid* types = nullptr;
    char** names = nullptr;
    char* modes = nullptr;
    int count = 0;
    const char kind = get_func_prokind(function);
    if (kind == PROKIND_PROCEDURE) {
        // CALL needs an argument for each OUT parameter too.
        HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
        count = get_func_arg_info(tuple, &types, &names, &modes);
        ReleaseSysCache(tuple);
    } else if (kind == PROKIND_FUNCTION) {
        get_func_signature(function, &types, &count);
    }
    if (count != 1 || get_func_nargs(function) != 1 ||
        OidIsValid(get_func_variadictype(function))) {
        return InvalidOid;
    }
    const Oid payload = payload_type_of(types[0]);
    return payload == JSONBOID || (payload != RECORDOID && type_is_rowtype(payload)) ? types[0]
                                                                                     : InvalidOid;
}

bool is_handler(FuncCandidateList candidate, bool for_batches) {
    const Oid type =
        OidIsValid(candidate->oid) ? handler_argument_type(candidate->oid) : InvalidOid;
    return OidIsValid(type) && (payload_type_of(type) != type) == for_batches;
}

// PostgreSQL's own errors do not say which argument they are about.
void explain_name_error(void* /*unused*/) {
    errhint("Give handler a name, such as 'bill' or 'bill(invoice)'. For SQL text, use command.");
}

void explain_payload_error(void* type) {
    errcontext("filling type %s from the payload", static_cast<const char*>(type));
}

FuncCandidateList functions_named(const char* name) {
    List* parts = with_error_callback(explain_name_error, nullptr,
                                      [&] { return compat::qualified_name_parts(name); });
    return compat::functions_named(parts);
}

[[noreturn]] void refuse_signature(const char* name) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
            errmsg("handler \"%s\" does not take one jsonb or composite argument", name),
            errhint("%s", kSignatureHint));
}

Oid find_among(FuncCandidateList candidates, const char* name, bool for_batches) {
    Oid found = InvalidOid;
    for (FuncCandidateList candidate = candidates; candidate != nullptr;
         candidate = candidate->next) {
        if (!is_handler(candidate, for_batches)) {
            continue;
        }
        if (OidIsValid(found)) {
            ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_FUNCTION),
                    errmsg("more than one handler is named \"%s\"", name),
                    errhint("Add the argument type, as in \"%s\".", format_procedure(found)));
        }
        found = candidate->oid;
    }
    return found;
}

// An overload for batches must not change what a name that is already stored means.
Oid find_by_name(const char* name) {
    FuncCandidateList candidates = functions_named(name);
    if (candidates == nullptr) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                errmsg("handler \"%s\" does not exist", name), errhint("%s", kSignatureHint));
    }
    for (const bool for_batches : {false, true}) {
        if (const Oid found = find_among(candidates, name, for_batches)) {
            return found;
        }
    }
    refuse_signature(name);
}

Oid find_by_signature(const char* name) {
    return with_error_callback(explain_name_error, nullptr, [&] {
        return DatumGetObjectId(DirectFunctionCall1(regprocedurein, CStringGetDatum(name)));
    });
}

const char* function_name(Oid function) {
    return quote_qualified_identifier(get_namespace_name(get_func_namespace(function)),
                                      get_func_name(function));
}

void require_execute(Oid function) {
    const AclResult result = compat::check_function(function, GetUserId(), ACL_EXECUTE);
    if (result != ACLCHECK_OK) {
        aclcheck_error(result, OBJECT_ROUTINE, get_func_name(function));
    }
}

Oid field_type(Oid composite, std::string_view key) {
    const AttrNumber field = key.size() < NAMEDATALEN ? get_attnum(get_typ_typrelid(composite),
                                                                   pnstrdup(key.data(), key.size()))
                                                      : AttrNumber{InvalidAttrNumber};
    if (field <= 0) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("payload has unknown key \"%.*s\"", static_cast<int>(key.size()), key.data()),
            errdetail("Type %s has no field of that name.", format_type_be(composite)),
            errhint("Keys match field names exactly, letter case included."));
    }
    return get_atttype(get_typ_typrelid(composite), field);
}

// jsonb_populate_record() drops unknown keys, which would hide a misspelt one.
void refuse_unknown_keys(JsonbContainer* container, Oid type) {
    check_stack_depth();
    const Oid element = get_base_element_type(type);
    const Oid composite = getBaseType(OidIsValid(element) ? element : type);
    if (!type_is_rowtype(composite)) {
        return;
    }
    JsonbIterator* iterator = JsonbIteratorInit(container);
    JsonbValue value;
    Oid value_type = type;
    for (JsonbIteratorToken token{};
         (token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE;) {
        CHECK_FOR_INTERRUPTS();
        if (token == WJB_KEY) {
            value_type = field_type(
                composite, {value.val.string.val, static_cast<size_t>(value.val.string.len)});
        } else if ((token == WJB_VALUE || token == WJB_ELEM) && value.type == jbvBinary) {
            refuse_unknown_keys(value.val.binary.data, value_type);
        }
    }
}

// Evaluated as an expression, because the function learns its result type from the call.
Datum populate(Oid type, Datum payload) {
    List* arguments = lappend(lappend(NIL, makeNullConst(type, -1, InvalidOid)),
                              makeConst(JSONBOID, -1, InvalidOid, -1, payload, false, false));
    FuncExpr* call = makeFuncExpr(F_JSONB_POPULATE_RECORD, type, arguments, InvalidOid, InvalidOid,
                                  COERCE_EXPLICIT_CALL);
    const Expr* value = with_error_callback(explain_payload_error, format_type_be(type), [&] {
        return evaluate_expr(&call->xpr, type, -1, InvalidOid);
    });
    return reinterpret_cast<const Const*>(value)->constvalue;
}

}  // namespace

Handler resolve_handler(const char* name) {
    const std::string_view text = name;
    const size_t last = text.find_last_not_of(" \t\r\n");
    const bool has_signature = last != std::string_view::npos && text[last] == ')';
    const Oid function = has_signature ? find_by_signature(name) : find_by_name(name);
    const Oid type = handler_argument_type(function);
    if (!OidIsValid(type)) {
        refuse_signature(name);
    }
    if (isAnyTempNamespace(get_func_namespace(function))) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("handler \"%s\" is temporary", name),
            errhint("A job runs in another session. Create the handler in a permanent schema."));
    }
    require_execute(function);
    return {function, type, payload_type_of(type)};
}

const char* qualified_name(const Handler& handler) {
    if (handler.takes_batch()) {
        return format_procedure_qualified(handler.function);
    }
    const char* name = function_name(handler.function);
    for (FuncCandidateList other = functions_named(name); other != nullptr; other = other->next) {
        if (other->oid != handler.function && is_handler(other, false)) {
            return format_procedure_qualified(handler.function);
        }
    }
    return name;
}

void check_payload_keys(const Handler& handler, Datum payload) {
    if (handler.payload_type == JSONBOID) {
        return;
    }
    Jsonb* document = DatumGetJsonbP(payload);
    if (!JB_ROOT_IS_OBJECT(document)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("payload is not a JSON object"),
                errhint("Give an object whose keys are fields of type %s.",
                        format_type_be(handler.payload_type)));
    }
    refuse_unknown_keys(&document->root, handler.payload_type);
}

void check_payload_values(const Handler& handler, Datum payload) {
    if (handler.payload_type != JSONBOID) {
        populate(handler.payload_type, payload);
    }
}

Datum fitting_part(const Handler& handler, Datum payload) {
    if (handler.payload_type == JSONBOID) {
        return payload;
    }
    Jsonb* document = DatumGetJsonbP(payload);
    TupleDesc fields = lookup_rowtype_tupdesc_copy(getBaseType(handler.payload_type), -1);
    JsonObject part;
    for (int i = 0; i < fields->natts && JB_ROOT_IS_OBJECT(document); i++) {
        const char* name = NameStr(TupleDescAttr(fields, i)->attname);
        if (JsonbValue* value = getKeyJsonValueFromContainer(
                &document->root, name, static_cast<int>(strlen(name)), nullptr)) {
            part.add(name, JSONBOID, {PointerGetDatum(JsonbValueToJsonb(value)), false});
        }
    }
    return part.build();
}

Datum batch_argument(const Handler& handler, const Datum* payloads, int count) {
    auto* elements = static_cast<Datum*>(palloc(sizeof(Datum) * count));
    for (int i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        check_payload_keys(handler, payloads[i]);
        elements[i] = handler.payload_type == JSONBOID
                          ? payloads[i]
                          : populate(handler.payload_type, payloads[i]);
    }
    return PointerGetDatum(
        construct_array(elements, count, handler.payload_type, -1, false,
                        handler.payload_type == JSONBOID ? TYPALIGN_INT : TYPALIGN_DOUBLE));
}

const char* invocation(const Handler& handler) {
    const char* argument = "$1";
    if (handler.payload_type != JSONBOID && !handler.takes_batch()) {
        const char* type = format_type_be_qualified(handler.payload_type);
        argument = psprintf("pg_catalog.jsonb_populate_record(NULL::%s, $1)", type);
    }
    return psprintf("%s %s(%s)",
                    get_func_prokind(handler.function) == PROKIND_PROCEDURE ? "CALL" : "SELECT",
                    function_name(handler.function), argument);
}

}  // namespace recur::pg
