#include "pg/cron_text.h"

#include "pg/excerpt.h"
#include "pg/text.h"
#include "planner/explain.h"

namespace recur::pg {

planner::Cron checked_cron(std::string_view cron) {
    const planner::Parsed parsed = planner::parse(cron);
    if (!parsed.ok()) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid cron expression \"%s\"", excerpt(cron)),
                errdetail("%s", planner::explain(parsed).c_str()));
    }
    return parsed.cron;
}

const char* canonical_cron(std::string_view cron) {
    checked_cron(cron);
    return c_string(planner::canonical(cron).view());
}

void warn_about_wide_steps(std::string_view cron) {
    planner::WideSteps steps = {};
    planner::parse(cron, &steps);
    for (int field = 0; field < planner::kFieldCount; field++) {
        const planner::WideStep& wide = steps[field];
        if (!wide.part.empty()) {
            ereport(WARNING, errcode(ERRCODE_WARNING),
                    errmsg("step in \"%s\" is wider than the %s field, so it matches only %d",
                           excerpt(wide.part), c_string(planner::kFields[field].name), wide.value));
        }
    }
}

}  // namespace recur::pg
