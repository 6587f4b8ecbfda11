#include "worker/notices.h"

namespace recur::worker::notices {
namespace {

constexpr char kNoticeResponse = 'N';

Receiver current = nullptr;

// A notice is a list of fields, each a code and a string, and ends with a zero byte.
const char* find_field(const char* notice, char code) {
    for (const char* field = notice; *field != '\0'; field += strlen(field) + 1) {
        if (*field == code) {
            return field + 1;
        }
    }
    return nullptr;
}

void append_field(StringInfo text, const char* label, const char* value) {
    if (value != nullptr) {
        appendStringInfoString(text, label);
        appendStringInfoString(text, value);
    }
}

// The notice has been converted for a client, if the job or its owner has set client_encoding.
// Even without that it can hold bytes that are no text, from a file name for example.
std::string_view in_database_encoding(const StringInfoData& text) {
    const int client = pg_get_client_encoding();
    const int server = GetDatabaseEncoding();
    if (client == server || client == PG_SQL_ASCII || server == PG_SQL_ASCII) {
        return {text.data,
                static_cast<size_t>(pg_encoding_verifymbstr(server, text.data, text.len))};
    }
    text.data[pg_encoding_verifymbstr(client, text.data, text.len)] = '\0';
    return pg_client_to_server(text.data, static_cast<int>(strlen(text.data)));
}

// Errors come this way too, but they go to recur.job_errors.
int put_message(char type, const char* body, size_t /*length*/) {
    if (type != kNoticeResponse || current == nullptr) {
        return 0;
    }
    StringInfoData text;
    initStringInfo(&text);
    append_field(&text, "", find_field(body, PG_DIAG_MESSAGE_PRIMARY));
    append_field(&text, "\nDETAIL:  ", find_field(body, PG_DIAG_MESSAGE_DETAIL));
    append_field(&text, "\nHINT:  ", find_field(body, PG_DIAG_MESSAGE_HINT));
    const std::string_view message = in_database_encoding(text);
    current(find_field(body, PG_DIAG_SEVERITY_NONLOCALIZED), message);
    if (message.data() != text.data) {
        pfree(const_cast<char*>(message.data()));
    }
    pfree(text.data);
    return 0;
}

constexpr PQcommMethods kMethods{
    [] {},
    [] { return 0; },
    [] { return 0; },
    [] { return false; },
    put_message,
    [](char type, const char* body, size_t length) { put_message(type, body, length); }};

}  // namespace

void send_to(Receiver receiver) {
    current = receiver;
    PqCommMethods = &kMethods;
    FrontendProtocol = PG_PROTOCOL(3, 0);
    whereToSendOutput = DestRemote;
}

void stop() {
    whereToSendOutput = DestNone;
    current = nullptr;
}

}  // namespace recur::worker::notices
