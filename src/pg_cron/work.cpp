#include "pg_cron/work.h"

#include "pg/text.h"

namespace recur::pg_cron {
namespace {

constexpr std::string_view kConnect = "\\connect \"";
constexpr std::string_view kFrom = " from \"";

bool skip(std::string_view& text, std::string_view start) {
    if (text.size() < start.size() || std::string_view(text.data(), start.size()) != start) {
        return false;
    }
    text.remove_prefix(start.size());
    return true;
}

// Reads past the closing quote.
std::string_view read_name(std::string_view& text) {
    StringInfoData name;
    initStringInfo(&name);
    while (!text.empty()) {
        const char each = text.front();
        text.remove_prefix(1);
        if (each == '"' && !skip(text, "\"")) {
            break;
        }
        appendStringInfoChar(&name, each);
    }
    return name.data;
}

void write_name(StringInfo text, std::string_view before, std::string_view name) {
    appendStringInfoString(text, pg::c_string(before));
    for (const char each : name) {
        if (each == '"') {
            appendStringInfoChar(text, '"');
        }
        appendStringInfoChar(text, each);
    }
    appendStringInfoChar(text, '"');
}

}  // namespace

std::optional<Work::Route> route_to(std::string_view database) {
    const std::string_view here = get_database_name(MyDatabaseId);
    return database == here ? std::nullopt : std::optional(Work::Route{database, here});
}

Work read_work(std::string_view stored) {
    std::string_view rest = stored;
    if (skip(rest, kConnect)) {
        const std::string_view database = read_name(rest);
        if (skip(rest, kFrom)) {
            const std::string_view home = read_name(rest);
            if (skip(rest, "\n")) {
                return {rest, Work::Route{database, home}};
            }
        }
    }
    return {stored, std::nullopt};
}

std::string_view stored_form(const Work& work) {
    StringInfoData text;
    initStringInfo(&text);
    if (work.route) {
        write_name(&text, kConnect, work.route->database);
        write_name(&text, kFrom, work.route->home);
        appendStringInfoChar(&text, '\n');
    } else if (read_work(work.command).route) {
        // pg_cron takes any text as a command, so a restored one could pose as such a line.
        appendStringInfoChar(&text, ' ');
    }
    appendStringInfoString(&text, pg::c_string(work.command));
    return text.data;
}

}  // namespace recur::pg_cron
