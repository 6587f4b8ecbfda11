# For the tests of steps and runs.
package RecurRuns;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use RecurTest;

our @EXPORT = qw(steps_of run_outcome work_off);

# "extract succeeded, load running", in the order of their declaration. Options: db (postgres).
sub steps_of
{
	my ($node, $id, %options) = @_;
	return sql($node, "SELECT string_agg(name || ' ' || state, ', ' ORDER BY ordinal) FROM recur.steps WHERE run_id = $id",
		%options);
}

# Waits until a run has ended. Returns "failed: extract failed, load skipped". Options: db (postgres).
sub run_outcome
{
	my ($node, $id, %options) = @_;
	wait_until($node, "SELECT finished_at IS NOT NULL FROM recur.runs WHERE id = $id", %options);
	my $steps = steps_of($node, $id, %options);
	return sql($node, "SELECT state FROM recur.runs WHERE id = $id", %options) . ($steps && ": $steps");
}

# Waits for a job in a queue and completes it, or with error => 'text' fails it for good.
sub work_off
{
	my ($node, $queue, %options) = @_;
	my $error = delete $options{error};
	my $call = $error ? "fail(id, attempt, '$error', retry => false)" : 'complete(id, attempt)';
	return wait_until($node, "SELECT recur.$call FROM recur.claim('$queue')", %options);
}

1;
