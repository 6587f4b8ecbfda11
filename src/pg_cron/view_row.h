// A row that is written to one of the views of schema cron. Its shape is not trusted.
#pragma once

#include "api/arguments.h"
#include "pg_cron/request.h"

namespace recur::pg_cron {

struct ViewRow {
    TupleDesc shape;
    HeapTuple tuple;

    [[nodiscard]] int number_of(const char* name, Oid type) const {
        const int number = SPI_fnumber(shape, name);
        if (number <= 0 || SPI_gettypeid(shape, number) != type) {
            ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                    errmsg("the view has no column \"%s\" of type %s", name, format_type_be(type)));
        }
        return number;
    }

    [[nodiscard]] api::Argument column(const char* name, Oid type) const {
        api::Argument value{name, {}};
        value.given.value = SPI_getbinval(tuple, shape, number_of(name, type), &value.given.isnull);
        return value;
    }

    [[nodiscard]] std::string_view text(const char* name) const {
        return column(name, TEXTOID).get<std::string_view>();
    }

    // For a row of cron.job.
    [[nodiscard]] Request request() const {
        return {column("jobname", TEXTOID).find<std::string_view>(),
                text("schedule"),
                text("command"),
                text("database"),
                text("username"),
                text("nodename"),
                column("active", BOOLOID).get<bool>()};
    }
};

}  // namespace recur::pg_cron
