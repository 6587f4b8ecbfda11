#include "pg/cron_text.h"

#include "pg/excerpt.h"
#include "pg/text.h"
#include "planner/describe.h"
#include "planner/explain.h"

namespace recur::pg {

planner::Cron checked_cron(std::string_view cron) {
    const planner::Parsed parsed = planner::parse(cron);
    if (!parsed.ok()) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid cron expression \"%s\"", excerpt(cron)),
                errdetail("%s", planner::explain(parsed).c_str()),
                errhint("%s", planner::advise(cron, parsed).c_str()));
    }
    return parsed.cron;
}

const char* canonical_cron(std::string_view cron) {
    checked_cron(cron);
    return c_string(planner::canonical(cron).view());
}

void warn_about_wide_steps(std::string_view cron) {
    planner::WideSteps steps = {};
    const planner::Parsed parsed = planner::parse(cron, &steps);
    for (int field = 0; parsed.ok() && field < planner::kFieldCount; field++) {
        const planner::WideStep& wide = steps[field];
        if (wide.part.empty()) {
            continue;
        }
        const bool could_be_period = field <= planner::kHour && wide.step <= planner::kMaxNumber;
        ereport(WARNING,
                errmsg("step in \"%s\" is wider than the %s field, so it matches only %d",
                       excerpt(wide.part), c_string(planner::kFields[field].name), wide.value),
                errdetail("The expression means \"%s\".", planner::describe(parsed.cron).c_str()),
                could_be_period ? errhint("For a fixed period, write \"extended every %d %s\".",
                                          wide.step, c_string(planner::kUnits[field].plural))
                                : 0);
    }
}

}  // namespace recur::pg
