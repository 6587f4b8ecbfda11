// More of the fence, for a companion that keeps its endpoints and secrets as foreign servers.
#pragma once

#include "pg/postgres.h"

extern "C" {
#include <access/reloptions.h>
#include <catalog/pg_foreign_server.h>
#include <catalog/pg_user_mapping.h>
#include <common/hmac.h>
#include <common/sha2.h>
#include <foreign/foreign.h>
#include <storage/fd.h>
}
