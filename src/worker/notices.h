// Receiving the notices and warnings that a client would get.
//
// emit_log_hook sees only what goes to the server log, which by default no NOTICE does. So the
// process claims to have a client, and stands in for the socket, as a parallel worker does.
// PostgreSQL then applies client_min_messages itself, and a job that raises nothing pays nothing.
#pragma once

#include "pg/postgres.h"

namespace recur::worker::notices {

// `level` is untranslated, such as "NOTICE". `message` is valid in the database's encoding, and
// has any detail and hint on further lines. A receiver runs inside ereport(), so it must not raise.
using Receiver = void (*)(const char* level, std::string_view message);

void send_to(Receiver receiver);
void stop();

}  // namespace recur::worker::notices
