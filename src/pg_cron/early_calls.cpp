#include "pg_cron/early_calls.h"

#include "update/waiting.h"

namespace recur::pg_cron {
namespace {

object_access_hook_type next_object_access_hook = nullptr;

void access_object(ObjectAccessType access, Oid catalog, Oid object, int column, void* detail) {
    if (next_object_access_hook != nullptr) {
        next_object_access_hook(access, catalog, object, column, detail);
    }
    if (access == OAT_NAMESPACE_SEARCH &&
        static_cast<ObjectAccessNamespaceSearch*>(detail)->ereport_on_violation &&
        object == get_namespace_oid("cron", true)) {
        update::wait_at_name_lookup(get_namespace_oid("recur", true));
    }
}

}  // namespace

void make_early_calls_wait() {
    next_object_access_hook = std::exchange(object_access_hook, access_object);
}

}  // namespace recur::pg_cron
