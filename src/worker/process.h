// What every scheduler and executor process is made of.
#pragma once

#include "worker/lifetime.h"
#include "worker/transaction.h"
