#include "update/users_functions.h"

#include "pg/role.h"
#include "update/trial.h"

namespace recur::update {
namespace {

// What new columns can cause. A missing table may only be a matter of the caller's search_path.
constexpr std::array<int, 5> kMisfits{ERRCODE_INVALID_FUNCTION_DEFINITION, ERRCODE_SYNTAX_ERROR,
                                      ERRCODE_AMBIGUOUS_COLUMN, ERRCODE_DATATYPE_MISMATCH,
                                      ERRCODE_CANNOT_COERCE};

void validate(Oid function) {
    HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(tuple)) {
        return;
    }
    // Analysing a body can run code, such as a domain's check, and that must not be as a superuser.
    pg::as_role(reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple))->proowner, [&] {
        bool has_none = false;
        const Datum settings = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_proconfig, &has_none);
        if (!has_none) {
            ProcessGUCArray(DatumGetArrayTypeP(settings), superuser() ? PGC_SUSET : PGC_USERSET,
                            PGC_S_SESSION, GUC_ACTION_SAVE);
        }
        with_settings({{"check_function_bodies", "on"}, {"lock_timeout", "50ms"}},
                      [&] { OidFunctionCall1(F_FMGR_SQL_VALIDATOR, ObjectIdGetDatum(function)); });
    });
}

}  // namespace

const char* find_misfit(Oid function) {
    const ErrorData* error = try_out(Keep::no, [&] {
        with_settings({{"search_path", "\"$user\", public"}}, [&] { validate(function); });
    });
    if (error == nullptr || std::count(kMisfits.begin(), kMisfits.end(), error->sqlerrcode) == 0) {
        return nullptr;
    }
    return error->detail != nullptr ? psprintf("%s. %s", error->message, error->detail)
                                    : error->message;
}

}  // namespace recur::update
