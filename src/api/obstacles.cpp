// What would keep a job from running, for recur.status and recur.health(). Each answer comes from
// the code that a worker uses, so that the two cannot disagree.
#include "engine/engine.h"
#include "gates/limit_gate.h"
#include "gates/limit_places.h"
#include "pg/compat.h"
#include "pg/handler.h"
#include "pg/queue_service.h"
#include "pg/role.h"
#include "pg/role_settings.h"
#include "pg/search_path.h"
#include "pg/settings.h"
#include "pg/subtransaction.h"
#include "pg/text.h"

namespace recur::api {
namespace {

// A saturated rate has a free place for a moment before each start.
constexpr Duration kRateSlack = 1s;

// As the policies on the tables have it.
bool caller_may_see(Oid owner) {
    return has_privs_of_role(GetUserId(), owner) ||
           has_privs_of_role(GetUserId(), ROLE_PG_MONITOR) || has_bypassrls_privilege(GetUserId());
}

struct Answer {
    const char* question;
    NullableDatum value;
};

HTAB* new_answers(MemoryContext memory) {
    HASHCTL options{};
    options.keysize = sizeof(const char*);
    options.entrysize = sizeof(Answer);
    options.hcxt = memory;
    options.hash = [](const void* key, Size /*size*/) {
        const char* question = *static_cast<const char* const*>(key);
        return hash_bytes(reinterpret_cast<const unsigned char*>(question),
                          static_cast<int>(strlen(question)));
    };
    options.match = [](const void* left, const void* right, Size /*size*/) {
        return strcmp(*static_cast<const char* const*>(left),
                      *static_cast<const char* const*>(right));
    };
    return hash_create("pg_recur answers", 16, &options,
                       HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
}

// Many schedules share a handler or a limit, so a query asks each question once. An answer that is
// passed by reference must be in the query's memory.
template <typename Ask>
Datum ask_once(FunctionCallInfo fcinfo, const char* question, Ask ask) {
    FmgrInfo* call = fcinfo->flinfo;
    if (call->fn_extra == nullptr) {
        call->fn_extra = new_answers(call->fn_mcxt);
    }
    auto* answers = static_cast<HTAB*>(call->fn_extra);
    auto* answer = static_cast<Answer*>(hash_search(answers, &question, HASH_FIND, nullptr));
    if (answer == nullptr) {
        const NullableDatum value = ask();
        const char* kept = MemoryContextStrdup(call->fn_mcxt, question);
        answer = static_cast<Answer*>(hash_search(answers, &kept, HASH_ENTER, nullptr));
        answer->value = value;
    }
    fcinfo->isnull = answer->value.isnull;
    return answer->value.value;
}

// The message of the error that `check` raises for a text, as an owner. Those are the SQL
// function's two arguments. NULL if it raises none, or the caller may not know.
Datum problem_for_owner(FunctionCallInfo fcinfo, void (*check)(const char* subject)) {
    const char* subject = TextDatumGetCString(PG_GETARG_DATUM(0));
    const Oid owner = PG_GETARG_OID(1);
    return ask_once(fcinfo, psprintf("%u %s", owner, subject), [&]() -> NullableDatum {
        if (!SearchSysCacheExists1(AUTHOID, owner) || !caller_may_see(owner)) {
            return {0, true};
        }
        const ErrorData* error = pg::error_of([&] { pg::as_role(owner, [&] { check(subject); }); });
        if (error == nullptr) {
            return {0, true};
        }
        MemoryContext row = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
        const Datum message = pg::text_datum(error->message);
        MemoryContextSwitchTo(row);
        return {message, false};
    });
}

// A stored name has its schema, but the one in recur.on_failure need not.
void check_handler(const char* name) {
    const char* path = pg::find_role_setting(GetUserId(), "search_path");
    path = path != nullptr ? path : pg::find_role_setting(InvalidOid, "search_path");
    if (path == nullptr) {
        const auto* setting =
            reinterpret_cast<const config_string*>(pg::compat::setting_named("search_path"));
        path = setting->gen.reset_source < PGC_S_GLOBAL ? setting->reset_val : setting->boot_val;
    }
    set_config_option("search_path", path, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                      false);
    pg::resolve_handler(name);
}

NullableDatum has_free_place(std::string_view name, gates::MaybeKey key) {
    NullableDatum answer{0, true};
    engine::with_store([&](gates::Store& store) {
        const auto limit = gates::find_limit(store, name);
        if (limit && caller_may_see(pg::role_oid(limit->get(limit::owner)))) {
            const Duration slack = std::min(kRateSlack, pg::duration_of(limit->get(limit::per)));
            const gates::Places places = gates::count_places(store, limit, key, pg::now() - slack);
            answer = {BoolGetDatum(places.free() > 0), false};
        }
    });
    return answer;
}

}  // namespace

RECUR_SQL_FUNCTION(recur_lockout) {
    const auto lockout = pg::find_lockout(PG_GETARG_OID(0));
    if (!lockout) {
        PG_RETURN_NULL();
    }
    return pg::text_datum(lockout->message);
}

RECUR_SQL_FUNCTION(recur_handler_problem) { return problem_for_owner(fcinfo, check_handler); }

RECUR_SQL_FUNCTION(recur_search_path_problem) {
    return problem_for_owner(fcinfo, pg::search_path::require_schemas);
}

RECUR_SQL_FUNCTION(recur_queue_problem) {
    return problem_for_owner(fcinfo,
                             [](const char* queue) { pg::check_served_queue(queue, GetUserId()); });
}

RECUR_SQL_FUNCTION(recur_default_failure_handler) {
    const auto handler = pg::default_failure_handler(PG_GETARG_OID(0));
    if (!handler) {
        PG_RETURN_NULL();
    }
    return pg::text_datum(*handler);
}

RECUR_SQL_FUNCTION(recur_has_free_place) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_NULL();
    }
    const char* name = TextDatumGetCString(PG_GETARG_DATUM(0));
    const char* key = PG_ARGISNULL(1) ? nullptr : TextDatumGetCString(PG_GETARG_DATUM(1));
    const char* question =
        psprintf("%s %s", quote_literal_cstr(name), key != nullptr ? quote_literal_cstr(key) : "");
    return ask_once(fcinfo, question, [&] {
        return has_free_place(name, key != nullptr ? gates::MaybeKey(key) : std::nullopt);
    });
}

}  // namespace recur::api
