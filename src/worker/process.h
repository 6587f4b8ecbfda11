// What every scheduler and executor process is made of.
#pragma once

#include "worker/connection.h"
#include "worker/exit_cause.h"
#include "worker/lifetime.h"
#include "worker/transaction.h"
