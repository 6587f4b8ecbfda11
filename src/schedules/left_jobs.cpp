#include "schedules/left_jobs.h"

#include "gates/events.h"

namespace recur::schedules {

using namespace gates;

void cancel_for_removal(Store& store, Row& job) {
    // The new rows of a job that has not started go to the next one.
    if (!job.get(job::manual) && (!job.has(job::new_rows_of) || job.has(job::started_at))) {
        job.set(job::is_open_failure, true);
    }
    gates::apply(store, job, {jobs::Event::cancel});
}

// A failure that was retried and then cancelled is urgent.
bool is_left_by_removal(const Row& first) {
    return first.get(job::is_open_failure) && jobs::is(first, jobs::State::cancelled) &&
           !first.get(job::urgent);
}

}  // namespace recur::schedules
