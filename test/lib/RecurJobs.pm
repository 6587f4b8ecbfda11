# Running one-off jobs and reading what became of them.
#
#     my $id = enqueue($node, 'SELECT 1/0', 'max_attempts => 1');
#     is(outcome($node, $id), 'failed 22012');
package RecurJobs;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use RecurTest;

our @EXPORT = qw(sql enqueue outcome run_once close_gate wait_at_gate $GATE);

# A statement that waits until the session from close_gate has quit.
our $GATE = 'SELECT pg_advisory_xact_lock_shared(1)';

sub sql
{
	my ($node, $query) = @_;
	return $node->safe_psql('postgres', $query);
}

# Enqueues a command, or undef for none, with more arguments as SQL. Returns the job's id.
sub enqueue
{
	my ($node, $command, @arguments) = @_;
	unshift @arguments, "\$command\$$command\$command\$" if defined $command;
	return sql($node, 'SELECT recur.enqueue(' . join(', ', @arguments) . ')');
}

# Waits until a job has finished. Returns its state and the SQLSTATE of each failed attempt.
sub outcome
{
	my ($node, $id) = @_;
	wait_until($node, "SELECT finished_at IS NOT NULL FROM recur.jobs WHERE id = $id");
	return sql(
		$node, qq{
		SELECT concat_ws(' ', state,
			(SELECT string_agg(sqlstate, ' ' ORDER BY attempt) FROM recur.job_errors WHERE job_id = id))
		FROM recur.jobs WHERE id = $id});
}

# The outcome of a job that gets one attempt.
sub run_once
{
	my ($node, @job) = @_;
	return outcome($node, enqueue($node, @job, 'max_attempts => 1'));
}

sub close_gate
{
	my ($node) = @_;
	my $session = open_session($node);
	$session->query_safe('SELECT pg_advisory_lock(1)');
	return $session;
}

# Waits until $count jobs (default: one) stand at the gate.
sub wait_at_gate
{
	my ($node, $count) = @_;
	return wait_for_value($node, q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted},
		$count // 1);
}

1;
