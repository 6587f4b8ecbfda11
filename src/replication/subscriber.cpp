#include "replication/subscriber.h"

#include "pg/postgres.h"

namespace recur::replication {
namespace {

bool is_subscribed_to(const char* table) {
    const Oid relation = get_relname_relid(table, get_namespace_oid("recur", true));
    CatCList* subscriptions = SearchSysCacheList1(SUBSCRIPTIONRELMAP, ObjectIdGetDatum(relation));
    const bool found = subscriptions->n_members > 0;
    ReleaseSysCacheList(subscriptions);
    return found;
}

}  // namespace

bool is_subscriber() { return is_subscribed_to("jobs") || is_subscribed_to("schedules"); }

}  // namespace recur::replication
