// More of the fence, for a worker that reports to the process that started it.
#pragma once

#include "pg/postgres.h"

extern "C" {
#include <libpq/pqmq.h>
#include <storage/dsm.h>
#include <storage/shm_mq.h>
}
