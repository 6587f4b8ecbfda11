// Where an entry's command runs. One for another database is stored behind a line that says so:
//
//     \connect "shop" from "postgres"
//     VACUUM
//
// That is not SQL, which keeps it safe. The functions of schema recur refuse it, so only a role
// that may use schema cron can reach another database, and nothing can run it in the wrong one.
// The views of schema cron read the same line.
#pragma once

#include "pg/postgres.h"

namespace recur::pg_cron {

struct Work {
    struct Route {
        std::string_view database;
        std::string_view home;  // where it was scheduled, which a copy of that database is not
    };

    std::string_view command;
    std::optional<Route> route;  // nothing if it runs in the database that holds it
};

// Nothing for the current database.
std::optional<Work::Route> route_to(std::string_view database);

Work read_work(std::string_view stored);
std::string_view stored_form(const Work& work);

}  // namespace recur::pg_cron
