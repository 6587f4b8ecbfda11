#include "engine/engine.h"

#include "claim/wake_ups.h"
#include "gates/key_gate.h"
#include "gates/limit_gate.h"
#include "gates/step_gate.h"
#include "new_rows/gates.h"
#include "runs/cancel.h"
#include "runs/failure_handlers.h"
#include "runs/failure_notices.h"
#include "runs/open_failures.h"
#include "runs/steps.h"
#include "schedules/after_gate.h"
#include "schedules/dropped.h"
#include "schedules/turn_gate.h"
#include "upkeep/history.h"

namespace recur::engine {
namespace {

// clang-format off

// In the order in which a job passes them. The limit comes last, so that only a job which could
// start competes for a place.
const std::array kGates{
    &gates::kStepGate,
    &new_rows::kBookmarkGate,
    &schedules::kTurnGate,
    &schedules::kAfterGate,
    &new_rows::kWritersGate,
    &gates::kKeyGate,
    &gates::kLimitGate,
};

// They hear of a change before the gates do.
const std::array kWatchers{
    &runs::kDeclaredSteps,  // first, since it decides whether a run has ended
    &runs::kOpenFailures,
    &schedules::kDroppedOccurrences,
    &claim::kWakeUps,
    &runs::kFailureNotices,
    &runs::kFailureHandlers,
    &upkeep::kKeptHistory,
    &runs::kCancels,
    &gates::kWholeLimit,
};

// clang-format on

const auto kAll = [] {
    std::array<const gates::Watcher*, std::size(kWatchers) + std::size(kGates)> all{};
    std::copy(kGates.begin(), kGates.end(),
              std::copy(kWatchers.begin(), kWatchers.end(), all.begin()));
    return all;
}();

}  // namespace

const gates::Wiring kWiring{kGates, kAll};

}  // namespace recur::engine
