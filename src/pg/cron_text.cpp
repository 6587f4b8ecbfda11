#include "pg/cron_text.h"

#include "pg/excerpt.h"
#include "pg/text.h"
#include "timetable/describe.h"
#include "timetable/explain.h"
#include "timetable/rewrite.h"

namespace recur::pg {

timetable::Cron checked_cron(std::string_view cron) {
    const timetable::Parsed parsed = timetable::parse(cron);
    if (!parsed.ok()) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid cron expression \"%s\"", excerpt(cron)),
                errdetail("%s", timetable::explain(parsed).c_str()),
                errhint("%s", timetable::advise(cron, parsed).c_str()));
    }
    return parsed.cron;
}

const char* canonical_cron(std::string_view cron) {
    checked_cron(cron);
    return c_string(timetable::canonical(cron).view());
}

void warn_about_wide_steps(std::string_view cron) {
    timetable::WideSteps steps = {};
    const timetable::Parsed parsed = timetable::parse(cron, &steps);
    if (const auto quartz = parsed.ok() ? timetable::quartz_reading(cron) : std::nullopt) {
        ereport(WARNING, errmsg("weekday 1 is Monday here, but Sunday in Quartz"),
                errdetail("The expression means \"%s\".", timetable::describe(parsed.cron).c_str()),
                errhint("For what Quartz means by it, write \"%s\". If the days are right, write "
                        "* in place of ?.",
                        quartz->cron.c_str()));
    }
    for (int field = 0; parsed.ok() && field < timetable::kFieldCount; field++) {
        const timetable::WideStep& wide = steps[field];
        if (wide.part.empty()) {
            continue;
        }
        const bool could_be_period =
            field <= timetable::kHour && wide.step <= timetable::kMaxNumber;
        ereport(WARNING,
                errmsg("step in \"%s\" is wider than the %s field, so it matches only %d",
                       excerpt(wide.part), c_string(timetable::kFields[field].name), wide.value),
                errdetail("The expression means \"%s\".", timetable::describe(parsed.cron).c_str()),
                could_be_period ? errhint("For a fixed period, write \"extended every %d %s\".",
                                          wide.step, c_string(timetable::kUnits[field].plural))
                                : 0);
    }
}

}  // namespace recur::pg
