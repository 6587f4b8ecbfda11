// pg_recur_http: sends the jobs of queues named http:<server>[/<path>].
//
// pg/queue_service.h says how pg_recur calls it. Any session may load this library, to check a
// queue or an option. Only the worker starts libcurl.
#include "http/response.h"
#include "pg/foreign_data.h"

namespace recur::http {
namespace {

Request& request_of(pg::Delivery& delivery) { return *static_cast<Request*>(delivery.state); }

constexpr pg::QueueService kService{
    pg::kQueueServiceVersion,
    30s,
    check_queue,
    transfers::open,
    max_requests_of,
    [](pg::Delivery& delivery) { delivery.state = start_request(delivery); },
    [](pg::Delivery& delivery) { return judge_response(request_of(delivery)); },
    transfers::advance,
    [](pg::Delivery& delivery) { transfers::stop(request_of(delivery).transfer); },
};

}  // namespace

RECUR_SQL_FUNCTION(recur_serve_http) {
    static_cast<void>(fcinfo);
    PG_RETURN_POINTER(&kService);
}

RECUR_SQL_FUNCTION(recur_validate_http_options) {
    validate_options(untransformRelOptions(PG_GETARG_DATUM(0)), PG_GETARG_OID(1));
    PG_RETURN_VOID();
}

}  // namespace recur::http

extern "C" {
PG_MODULE_MAGIC;
}
