#include "pg/postgres.h"

extern "C" {
PG_MODULE_MAGIC;
}
