// The fence: the only place that includes PostgreSQL's C headers.
//
// ereport(ERROR) is a longjmp, so code on this side of the fence keeps no object with a destructor
// alive across a call into PostgreSQL.
#pragma once

// port.h redefines printf and its kin, so the standard headers come first.
#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

// clang-format off
extern "C" {
#include <postgres.h>

// libpq-be.h would need Kerberos's headers. PostgreSQL keeps Port's layout the same without them.
#undef ENABLE_GSS

#include <access/detoast.h>
#include <access/genam.h>
#include <access/heapam.h>
#include <access/heaptoast.h>
#include <access/htup_details.h>
#include <access/relation.h>
#include <access/reloptions.h>
#include <access/relscan.h>
#include <access/table.h>
#include <access/tableam.h>
#include <access/transam.h>
#include <access/twophase.h>
#include <access/xact.h>
#include <access/xlog.h>
#include <access/xlogrecovery.h>
#include <catalog/dependency.h>
#include <catalog/index.h>
#include <catalog/indexing.h>
#include <catalog/namespace.h>
#include <catalog/objectaccess.h>
#include <catalog/objectaddress.h>
#include <catalog/partition.h>
#include <catalog/pg_am.h>
#include <catalog/pg_authid.h>
#include <catalog/pg_collation.h>
#include <catalog/pg_constraint.h>
#include <catalog/pg_control.h>
#include <catalog/pg_database.h>
#include <catalog/pg_db_role_setting.h>
#include <catalog/pg_depend.h>
#include <catalog/pg_extension.h>
#include <catalog/pg_foreign_server.h>
#include <catalog/pg_index.h>
#include <catalog/pg_inherits.h>
#include <catalog/pg_language.h>
#include <catalog/pg_namespace.h>
#include <catalog/pg_operator.h>
#include <catalog/pg_opfamily.h>
#include <catalog/pg_proc.h>
#include <catalog/pg_sequence.h>
#include <catalog/pg_subscription.h>
#include <catalog/pg_subscription_rel.h>
#include <catalog/pg_trigger.h>
#include <catalog/pg_type.h>
#include <catalog/pg_user_mapping.h>
#include <commands/async.h>
#include <commands/dbcommands.h>
#include <commands/defrem.h>
#include <commands/event_trigger.h>
#include <commands/extension.h>
#include <commands/prepare.h>
#include <commands/sequence.h>
#include <commands/tablecmds.h>
#include <commands/trigger.h>
#include <commands/user.h>
#include <common/controldata_utils.h>
#include <common/hashfn.h>
#include <common/pg_prng.h>
#include <executor/executor.h>
#include <executor/spi.h>
#include <executor/tstoreReceiver.h>
#include <fmgr.h>
#include <foreign/foreign.h>
#include <funcapi.h>
#include <jit/jit.h>
#include <lib/stringinfo.h>
#include <libpq/auth.h>
#include <libpq/libpq-be.h>
#include <libpq/libpq.h>
#include <libpq/pqformat.h>
#include <libpq/pqsignal.h>
#include <mb/pg_wchar.h>
#include <miscadmin.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <nodes/params.h>
#include <nodes/value.h>
#include <optimizer/optimizer.h>
#include <optimizer/planner.h>
#include <parser/analyze.h>
#include <parser/parse_coerce.h>
#include <parser/parse_collate.h>
#include <parser/parse_expr.h>
#include <parser/parse_func.h>
#include <parser/parse_relation.h>
#include <parser/parse_type.h>
#include <parser/parser.h>
#include <parser/parsetree.h>
#include <parser/scansup.h>
#include <pgstat.h>
#include <pgtime.h>
#include <port/atomics.h>
#include <portability/instr_time.h>
#include <postmaster/bgworker.h>
#include <postmaster/interrupt.h>
#include <replication/logicallauncher.h>
#include <replication/origin.h>
#include <replication/slot.h>
#include <rewrite/rewriteHandler.h>
#include <storage/buf_internals.h>
#include <storage/bufmgr.h>
#include <storage/fd.h>
#include <storage/ipc.h>
#include <storage/latch.h>
#include <storage/lmgr.h>
#include <storage/lock.h>
#include <storage/lwlock.h>
#include <storage/proc.h>
#include <storage/procarray.h>
#include <storage/shmem.h>
#include <storage/sinval.h>
#include <storage/sinvaladt.h>
#include <storage/spin.h>
#include <tcop/pquery.h>
#include <tcop/tcopprot.h>
#include <tcop/utility.h>
#include <utils/acl.h>
#include <utils/array.h>
#include <utils/backend_status.h>
#include <utils/builtins.h>
#include <utils/catcache.h>
#include <utils/date.h>
#include <utils/datetime.h>
#include <utils/datum.h>
#include <utils/fmgroids.h>
#include <utils/fmgrprotos.h>
#include <utils/guc.h>
#include <utils/guc_tables.h>
#include <utils/hsearch.h>
#include <utils/inval.h>
#include <utils/json.h>
#include <utils/jsonb.h>
#include <utils/lsyscache.h>
#include <utils/memutils.h>
#include <utils/multirangetypes.h>
#include <utils/numeric.h>
#include <utils/plancache.h>
#include <utils/portal.h>
#include <utils/rangetypes.h>
#include <utils/regproc.h>
#include <utils/rel.h>
#include <utils/resowner.h>
#include <utils/rls.h>
#include <utils/ruleutils.h>
#include <utils/snapmgr.h>
#include <utils/syscache.h>
#include <utils/timeout.h>
#include <utils/timestamp.h>
#include <utils/tuplestore.h>
#include <utils/typcache.h>
#include <utils/varlena.h>
}
// clang-format on

// Starts the definition of a function that SQL calls.
#define RECUR_SQL_FUNCTION(name)              \
    extern "C" {                              \
    PGDLLEXPORT Datum name(PG_FUNCTION_ARGS); \
    PG_FUNCTION_INFO_V1(name);                \
    }                                         \
    Datum name(PG_FUNCTION_ARGS)
