// A job's SQL text: its statements, and how each stands to the job's transaction.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// A list of RawStmt. Raises for bad syntax, no statement, or one that a job cannot run.
List* parse_command(const char* command);

enum class StatementKind {
    ordinary,     // shares the job's transaction
    lone,         // an ordinary one that is all of its command, and so needs no transaction block
    procedure,    // CALL or DO: shares it too, but may commit inside
    commit,       // a plain COMMIT
    transaction,  // any other transaction control
    solitary,     // PostgreSQL refuses it inside a transaction block
};

// Needs a transaction: for some statements the answer depends on the table they name.
StatementKind kind_of(Node* statement, bool is_whole_command);

// Turns DETACH PARTITION CONCURRENTLY into FINALIZE, if an earlier one was interrupted half-way.
// PostgreSQL would refuse it otherwise.
void finalize_if_detach_is_pending(Node* statement);

bool is_query(const Node* statement);

// SET, BEGIN and their like, which change only the session and can be repeated in another.
bool sets_up_session(const Node* statement);

// SET TRANSACTION SNAPSHOT, which is the one of those that works only once.
bool imports_snapshot(const Node* statement);

// For a statement with $1.
ParamListInfo only_parameter(Datum value, Oid type);

// As a client is told it, such as "INSERT 0 1".
const char* command_tag(const QueryCompletion& completion);

// Among a statement's options; null if it is not there.
DefElem* find_option(List* options, const char* name);

}  // namespace recur::pg
