// The invalid index that CREATE INDEX CONCURRENTLY or REINDEX CONCURRENTLY leaves when it fails.
//
// Repeated as it is, the statement would fail on the name, build a second index beside the first,
// or under IF NOT EXISTS succeed with nothing built.
#pragma once

#include "pg/postgres.h"

namespace recur::worker::invalid_indexes {

// Once for the process. From then on CREATE INDEX IF NOT EXISTS raises if it meets an invalid one,
// also in a function or a DO block.
void watch();

bool may_be_left_by(const Node* statement);

// Just before one of that statement's commits: the qualified names of the indexes that the
// transaction has created and not yet built, in MessageContext.
List* being_built();

// Null unless the name is still that of an invalid index.
const char* command_to_drop(const char* name);

}  // namespace recur::worker::invalid_indexes
