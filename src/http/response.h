// What the end of a request means for its job.
#pragma once

#include "http/request.h"

namespace recur::http {

pg::DeliveryResult judge_response(const Request& request);

}  // namespace recur::http
