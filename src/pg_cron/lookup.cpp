#include "pg_cron/lookup.h"

#include "job/options.h"
#include "pg/excerpt.h"
#include "pg/role.h"
#include "schedules/definition.h"

namespace recur::pg_cron {
namespace {

// Leaves room for a role's name and a number within a schedule's 255 bytes.
constexpr int kLongestStem = 160;

const char* with_owner(std::string_view name, Datum owner) {
    return psprintf("%s (%s)", pg::c_string(name), pg::role_name(owner));
}

std::string_view name_stem(const Text& jobname, std::string_view command) {
    if (!jobname || jobname->find_first_not_of(" \t\r\n") == std::string_view::npos) {
        return psprintf("pg_cron_%08x",
                        hash_bytes(reinterpret_cast<const unsigned char*>(command.data()),
                                   static_cast<int>(command.size())));
    }
    const int size = static_cast<int>(jobname->size());
    return {jobname->data(),
            static_cast<size_t>(pg_mbcliplen(jobname->data(), size, kLongestStem))};
}

}  // namespace

Oid owner_of(const Row& schedule) { return pg::role_oid(schedule.get(schedule::owner)); }

std::optional<Row> lock_named(Store& store, Oid owner, std::string_view jobname) {
    const auto is_entry = [&](const Row& each) {
        return owner_of(each) == owner && origin_of(each).value_or(Origin{}).jobname == jobname;
    };
    // The usual case needs no scan.
    auto schedule = schedules::find_schedule(store, jobname);
    if ((schedule && lock_if(store, *schedule, is_entry)) ||
        (schedule = lock_first(store, is_entry))) {
        return schedule;
    }
    const Row plain = jobs::default_definition();
    for (const std::string_view name :
         {jobname, std::string_view(with_owner(jobname, pg::role_datum(owner)))}) {
        schedule = schedules::find_schedule(store, name);
        if (schedule && lock_if(store, *schedule, [&](const Row& each) {
                return owner_of(each) == owner && each.get(schedule::name) == name &&
                       (is_entry(each) || (each.has(schedule::command) &&
                                           same_value(schedule::payload, each, plain)));
            })) {
            return schedule;
        }
    }
    return std::nullopt;
}

std::string_view free_name(Store& store, const Text& jobname, std::string_view command,
                           Datum owner) {
    const std::string_view stem = name_stem(jobname, command);
    std::string_view name = stem;
    for (int i = 1; schedules::find_schedule(store, name); i++) {
        CHECK_FOR_INTERRUPTS();
        name = i == 1 ? with_owner(stem, owner) : psprintf("%s %d", with_owner(stem, owner), i);
    }
    return name;
}

void refuse_taken_name(std::string_view jobname, Oid owner) {
    ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
            errmsg("role \"%s\" already has a job \"%s\"", GetUserNameFromId(owner, false),
                   pg::excerpt(jobname)),
            errhint("Choose another name, or change that job with cron.schedule()."));
}

}  // namespace recur::pg_cron
