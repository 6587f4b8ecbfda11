#include "pg/queue_service.h"

#include "pg/excerpt.h"
#include "pg/text.h"

namespace recur::pg {
namespace {

// What stands before the colon, less spaces and in lower case.
std::optional<QueuePrefix> intended_prefix(std::string_view queue) {
    QueuePrefix prefix{};
    size_t length = 0;
    for (const char letter : queue) {
        if (letter == ':') {
            return prefix;
        }
        if (length == prefix.size() - 1 || IS_HIGHBIT_SET(letter)) {
            break;
        }
        if (letter != ' ') {
            prefix[length++] = static_cast<char>(pg_ascii_tolower(letter));
        }
    }
    return std::nullopt;
}

bool is_written_as(std::string_view queue, const QueuePrefix& prefix) {
    return std::string_view(queue.data(), queue.find(':')) == prefix.data();
}

// Only a superuser can create a function in C.
Oid find_function(const QueuePrefix& prefix) {
    const Oid argument = INTERNALOID;
    HeapTuple tuple =
        SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum(psprintf("serve_%s", prefix.data())),
                        PointerGetDatum(buildoidvector(&argument, 1)),
                        ObjectIdGetDatum(get_namespace_oid("recur", true)));
    if (!HeapTupleIsValid(tuple)) {
        return InvalidOid;
    }
    const auto* function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
    const Oid oid = function->prolang == ClanguageId && function->prorettype == INTERNALOID
                        ? function->oid
                        : InvalidOid;
    ReleaseSysCache(tuple);
    return oid;
}

}  // namespace

std::optional<QueuePrefix> served_prefix(std::string_view queue) {
    const auto prefix = intended_prefix(queue);
    return prefix && is_written_as(queue, *prefix) && OidIsValid(find_function(*prefix))
               ? prefix
               : std::nullopt;
}

const QueueService* find_queue_service(const QueuePrefix& prefix) {
    const Oid function = find_function(prefix);
    if (!OidIsValid(function)) {
        return nullptr;
    }
    const auto* service =
        reinterpret_cast<const QueueService*>(DatumGetPointer(OidFunctionCall1(function, 0)));
    if (service->version != kQueueServiceVersion) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the library for queues named \"%s:\" is of another release than pg_recur",
                       prefix.data()),
                errhint("Install the files of one release, and restart the server."));
    }
    return service;
}

void check_served_queue(std::string_view queue, Oid owner) {
    const auto prefix = intended_prefix(queue);
    const QueueService* service = prefix ? find_queue_service(*prefix) : nullptr;
    if (service == nullptr) {
        return;
    }
    if (!is_written_as(queue, *prefix)) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("nothing would serve queue \"%s\"", excerpt(queue)),
            errhint("Begin it with \"%s:\", in lower case and without spaces.", prefix->data()));
    }
    service->check(c_string(queue), owner);
}

}  // namespace recur::pg
