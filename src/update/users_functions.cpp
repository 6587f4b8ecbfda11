#include "update/users_functions.h"

#include "pg/command.h"
#include "pg/role.h"
#include "update/trial.h"

namespace recur::update {
namespace {

// What new columns can cause. A missing table may only be a matter of the caller's search_path.
constexpr std::array<int, 5> kMisfits{ERRCODE_INVALID_FUNCTION_DEFINITION, ERRCODE_SYNTAX_ERROR,
                                      ERRCODE_AMBIGUOUS_COLUMN, ERRCODE_DATATYPE_MISMATCH,
                                      ERRCODE_CANNOT_COERCE};

object_access_hook_type next_access_hook = nullptr;

void refuse_calls(ObjectAccessType access, Oid catalog, Oid object, int column, void* detail) {
    if (access == OAT_FUNCTION_EXECUTE) {
        elog(ERROR, "cannot call a function while another is being checked");
    }
    if (next_access_hook != nullptr) {
        next_access_hook(access, catalog, object, column, detail);
    }
}

// Analysing a body can run code, as when a literal is an array of a domain with a check. Such code
// could take for ever, while the update has every table locked.
void analyze_without_calls(Oid function) {
    next_access_hook = std::exchange(object_access_hook, refuse_calls);
    PG_TRY();
    { OidFunctionCall1(F_FMGR_SQL_VALIDATOR, ObjectIdGetDatum(function)); }
    // Once this is inlined, GCC warns that longjmp could clobber the flag inside PG_FINALLY.
    PG_CATCH();
    {
        object_access_hook = next_access_hook;
        PG_RE_THROW();
    }
    PG_END_TRY();
    object_access_hook = next_access_hook;
}

void validate(Oid function) {
    HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(tuple)) {
        return;
    }
    bool has_none = false;
    const Datum stored = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_proconfig, &has_none);
    List* settings = has_none ? NIL : untransformRelOptions(stored);
    // Only those that say how to read the body. Another, as exit_on_error, could end the process.
    const auto own = [&](const char* name, const char* otherwise) {
        DefElem* setting = pg::find_option(settings, name);
        return Setting{name, setting != nullptr ? defGetString(setting) : otherwise};
    };
    pg::as_role(reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple))->proowner, [&] {
        with_settings({own("search_path", "\"$user\", public"),
                       own("standard_conforming_strings", "on"),
                       {"check_function_bodies", "on"},
                       {"lock_timeout", "50ms"}},
                      [&] { analyze_without_calls(function); });
    });
}

}  // namespace

const char* find_misfit(Oid function) {
    const ErrorData* error = try_out(Keep::no, [&] { validate(function); });
    if (error == nullptr || std::count(kMisfits.begin(), kMisfits.end(), error->sqlerrcode) == 0) {
        return nullptr;
    }
    return error->detail != nullptr ? psprintf("%s. %s", error->message, error->detail)
                                    : error->message;
}

}  // namespace recur::update
