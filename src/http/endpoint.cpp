#include "http/endpoint.h"

#include <unistd.h>

#include "http/bytes.h"
#include "http/headers.h"
#include "http/signature.h"
#include "http/url.h"
#include "pg/compat.h"
#include "pg/excerpt.h"
#include "pg/foreign_data.h"
#include "pg/queue_service.h"

namespace recur::http {
namespace {

constexpr const char* kWrapper = "recur_http";
constexpr int kDefaultRequests = 16;
constexpr int kMostRequests = 10000;

const char* known_method(std::string_view text) {
    const auto methods = {"POST", "GET", "PUT", "PATCH", "DELETE"};
    const auto* found = std::find_if(methods.begin(), methods.end(),
                                     [&](const char* method) { return same_word(text, method); });
    return found != methods.end() ? *found : nullptr;
}

std::optional<int> request_count(std::string_view text) {
    const int count = text.size() < 9 ? leading_number(text, text.size(), 10).value_or(0) : 0;
    return count >= 1 && count <= kMostRequests ? std::optional(count) : std::nullopt;
}

const char* fault_of_method(std::string_view text) {
    return known_method(text) != nullptr ? nullptr : "It is not POST, GET, PUT, PATCH or DELETE.";
}

const char* fault_of_request_count(std::string_view text) {
    return request_count(text) ? nullptr
                               : psprintf("It is not a whole number from 1 to %d.", kMostRequests);
}

// A restore turns check_function_bodies off, and may run before the file has been copied.
const char* fault_of_ca_file(std::string_view path) {
    if (path.front() != '/') {
        return "It is not an absolute path.";
    }
    return check_function_bodies && access(pg::c_string(path), R_OK) != 0
               ? psprintf("The server cannot read that file: %m.")
               : nullptr;
}

struct Option {
    const char* name;
    Oid catalog;
    const char* (*fault_of)(std::string_view value);
    const char* example;
    bool needs_superuser = false;
};

constexpr std::array<Option, 8> kOptions{{
    {"url", ForeignServerRelationId, fault_of_url, "https://example.com/hooks"},
    {"method", ForeignServerRelationId, fault_of_method, "PUT"},
    {"max_requests", ForeignServerRelationId, fault_of_request_count, "16"},
    {"ca_file", ForeignServerRelationId, fault_of_ca_file, "/etc/ssl/company.pem", true},
    {"proxy", ForeignServerRelationId, fault_of_proxy, "http://proxy.example.com:3128", true},
    {"headers", UserMappingRelationId,
     [](std::string_view json) { return fault_of_headers(pg::c_string(json)); },
     R"({"Authorization": "Bearer ..."})"},
    {"secret_path", UserMappingRelationId, fault_of_path, "T000/B000/XXXX"},
    {"signing_secret", UserMappingRelationId, fault_of_signing_secrets, "whsec_..."},
}};

const char* value_of(DefElem* option) { return pg::c_string(trim(defGetString(option))); }

const char* find_value(List* options, const char* name) {
    ListCell* cell = nullptr;
    foreach (cell, options) {
        if (auto* option = lfirst_node(DefElem, cell); strcmp(option->defname, name) == 0) {
            return value_of(option);
        }
    }
    return nullptr;
}

// The statement may hold a secret, so it is kept out of the log, as is the function that runs it.
[[noreturn]] void refuse(int sqlstate, const char* message, const char* hint) {
    ereport(ERROR, errcode(sqlstate), errmsg("%s", message), errhint("%s", hint), errhidestmt(true),
            errhidecontext(true));
    pg_unreachable();
}

void validate(DefElem* given, Oid catalog) {
    const Option* option = std::find_if(kOptions.begin(), kOptions.end(), [&](const Option& each) {
        return each.catalog == catalog && strcmp(each.name, given->defname) == 0;
    });
    if (option == kOptions.end()) {
        refuse(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid option \"%s\"", given->defname),
               "A server takes url, method, max_requests, ca_file and proxy. A user mapping takes "
               "headers, secret_path and signing_secret.");
    }
    if (option->needs_superuser && !superuser()) {
        refuse(ERRCODE_INSUFFICIENT_PRIVILEGE,
               psprintf("only a superuser may set option \"%s\"", option->name),
               "Once a server has it, only a superuser may change that server's options.");
    }
    const std::string_view value = value_of(given);
    if (const char* fault = value.empty() ? "It is empty." : option->fault_of(value)) {
        refuse(ERRCODE_INVALID_PARAMETER_VALUE,
               psprintf("invalid value for option \"%s\"", option->name),
               psprintf("%s An example: %s '%s'.", fault, option->name, option->example));
    }
}

ForeignServer* find_server(const char* name) {
    ForeignServer* server = GetForeignServerByName(name, true);
    return server != nullptr && server->fdwid == get_foreign_data_wrapper_oid(kWrapper, true)
               ? server
               : nullptr;
}

ForeignServer* server_of(const char* queue) {
    const char* name = pg::c_string(pg::destination_of(queue));
    if (*name == '\0') {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the queue names no server"),
                errhint("It is http:<server>/<path>, and not a URL. Put the URL in CREATE SERVER "
                        "<server> FOREIGN DATA WRAPPER recur_http OPTIONS (url '...')."));
    }
    ForeignServer* server = find_server(name);
    if (server == nullptr) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("HTTP server \"%s\" does not exist", pg::excerpt(name)),
                errhint("Create it with CREATE SERVER %s FOREIGN DATA WRAPPER recur_http OPTIONS "
                        "(url '...'). Names match exactly, letter case and spaces included.",
                        quote_identifier(name)));
    }
    return server;
}

// From its slash on.
std::string_view path_of(std::string_view queue) { return tail(queue, before(queue, "/").size()); }

const char* url_of(const ForeignServer& server) {
    const char* url = find_value(server.options, "url");
    if (url == nullptr) {
        elog(ERROR, "server \"%s\" has no url", server.servername);
    }
    return url;
}

List* mapping_options(Oid server, Oid owner) {
    for (const Oid role : {owner, InvalidOid}) {
        if (SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(role),
                                  ObjectIdGetDatum(server))) {
            return GetUserMapping(owner, server)->options;
        }
    }
    return NIL;
}

}  // namespace

void check_queue(const char* queue, Oid owner) {
    const ForeignServer* server = server_of(queue);
    if (pg::compat::check_foreign_server(server->serverid, owner, ACL_USAGE) != ACLCHECK_OK) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for foreign server %s", server->servername),
                errhint("The job's owner needs it: GRANT USAGE ON FOREIGN SERVER %s TO %s.",
                        quote_identifier(server->servername),
                        quote_identifier(GetUserNameFromId(owner, false))));
    }
    const char* fault = fault_of_path(path_of(queue));
    fault = fault != nullptr ? fault : fault_of_following(url_of(*server), path_of(queue));
    if (fault != nullptr) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid path in the queue for server \"%s\"", server->servername),
                errhint("%s", fault));
    }
}

Endpoint endpoint_for(const char* queue, Oid owner) {
    const ForeignServer* server = server_of(queue);
    List* mapping = mapping_options(server->serverid, owner);
    const char* url = url_of(*server);
    const char* method = find_value(server->options, "method");
    const char* secret_path = find_value(mapping, "secret_path");
    const char* middle = secret_path != nullptr ? secret_path : "";
    if (const char* fault = fault_of_following(url, middle)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid secret_path for server \"%s\"", server->servername),
                errhint("%s", fault));
    }
    return {join_url(url, middle, path_of(queue)),
            known_method(method != nullptr ? method : "POST"),
            find_value(server->options, "ca_file"),
            find_value(server->options, "proxy"),
            parse_headers(find_value(mapping, "headers")),
            secret_path,
            find_value(mapping, "signing_secret")};
}

int max_requests_of(const char* name) {
    const ForeignServer* server = find_server(name);
    const char* value = server != nullptr ? find_value(server->options, "max_requests") : nullptr;
    return request_count(value != nullptr ? value : "").value_or(kDefaultRequests);
}

void validate_options(List* options, Oid catalog) {
    ListCell* cell = nullptr;
    foreach (cell, options) {
        validate(lfirst_node(DefElem, cell), catalog);
    }
    if (catalog == ForeignServerRelationId && find_value(options, "url") == nullptr) {
        refuse(ERRCODE_INVALID_PARAMETER_VALUE, "an HTTP server needs the option \"url\"",
               "An example: OPTIONS (url 'https://example.com/hooks').");
    }
}

}  // namespace recur::http
