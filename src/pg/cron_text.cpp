#include "pg/cron_text.h"

#include <new>

#include "pg/excerpt.h"
#include "pg/text.h"
#include "pg/zone.h"
#include "timetable/rule/parse.h"
#include "timetable/words/describe.h"
#include "timetable/words/explain.h"
#include "timetable/words/two_readings.h"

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
    for (timetable::ZoneId* zone : {&rule->start_zone, &rule->exclusion_zone}) {
        if (!zone->empty()) {
            zone->set(canonical_zone(zone->view()));
        }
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

void report_two_readings(int level, std::string_view text) {
    if (const auto readings = timetable::two_readings(text)) {
        ereport(
            level, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("%s \"%s\" has two readings",
                   timetable::is_rule(text) ? "recurrence rule" : "cron expression", excerpt(text)),
            errdetail("%s", readings->detail.c_str()), errhint("%s", readings->hint.c_str()));
    }
}

}  // namespace recur::pg
