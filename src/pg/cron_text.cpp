#include "pg/cron_text.h"

#include <new>

#include "pg/excerpt.h"
#include "pg/text.h"
#include "pg/zone.h"
#include "timetable/rule/parse.h"
#include "timetable/words/describe.h"
#include "timetable/words/explain.h"
#include "timetable/words/rewrite.h"

namespace recur::pg {
namespace {

static_assert(std::is_trivially_destructible_v<timetable::Rule>);

// Null if the text is refused.
timetable::Rule* parsed_rule(std::string_view text, timetable::RuleRefusal& refusal) {
    auto* rule = new (palloc(sizeof(timetable::Rule))) timetable::Rule;
    return timetable::parse_rule(text, *rule, refusal) ? rule : nullptr;
}

timetable::Rule* checked_rule(std::string_view text) {
    timetable::RuleRefusal refusal;
    timetable::Rule* rule = parsed_rule(text, refusal);
    if (!rule) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid recurrence rule \"%s\"", excerpt(text)),
                errdetail("%s", refusal.detail.c_str()), errhint("%s", c_string(refusal.hint)));
    }
    if (!rule->zone_id().empty()) {
        rule->set_zone_id(canonical_zone(rule->zone_id()));
    }
    return rule;
}

}  // namespace

CronOrRule checked_text(std::string_view text) {
    const timetable::Parsed parsed = timetable::parse(text);
    if (parsed.ok()) {
        return {parsed.cron, nullptr};
    }
    if (!timetable::is_rule(text)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid cron expression \"%s\"", excerpt(text)),
                errdetail("%s", timetable::explain(parsed).c_str()),
                errhint("%s", timetable::advise(text, parsed).c_str()));
    }
    return {{}, checked_rule(text)};
}

std::optional<CronOrRule> find_text(std::string_view text) {
    if (const timetable::Parsed parsed = timetable::parse(text); parsed.ok()) {
        return CronOrRule{parsed.cron, nullptr};
    }
    timetable::RuleRefusal refusal;
    timetable::Rule* rule = parsed_rule(text, refusal);
    return rule ? std::optional(CronOrRule{{}, rule}) : std::nullopt;
}

const char* canonical_cron(std::string_view text) {
    const timetable::Rule* rule = checked_text(text).rule;
    return c_string((rule ? timetable::canonical(*rule) : timetable::canonical(text)).view());
}

void warn_about_doubtful_text(std::string_view cron) {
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
