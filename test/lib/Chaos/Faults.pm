# The faults of the chaos test, by name. Each returns when the server is up again.
package Chaos::Faults;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use PostgreSQL::Test::Utils;
use RecurTest;

our @EXPORT = qw(process_faults table_faults poison_job);

sub is_child_of_postmaster
{
	my ($node, $pid) = @_;
	my ($postmaster) = slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;
	my $status = eval { slurp_file("/proc/$pid/status") } // '';
	return $status =~ /^PPid:\s+$postmaster$/m;
}

# A worker can leave between being found and being signalled. Then another is tried.
sub strike_worker
{
	my ($node, $kind, $strike) = @_;
	my $choice = rand;
	poll(
		sub {
			my @pids = worker_pids($node, $kind);
			return @pids && $strike->($pids[ $choice * @pids ]);
		}) or die "found no $kind to strike";
	return;
}

sub kill_worker
{
	my ($node, $kind) = @_;
	my $position = log_position($node);
	strike_worker($node, $kind, sub { is_child_of_postmaster($node, $_[0]) && kill 'KILL', $_[0] });
	wait_for_log($node, qr/terminated by signal 9.*ready to accept connections/s, $position);
	return;
}

sub process_faults
{
	my ($node) = @_;
	my %faults;
	for my $kind (qw(launcher scheduler executor))
	{
		$faults{"kill -9 of the $kind"} = sub { kill_worker($node, $kind) };
		for my $function (qw(pg_terminate_backend pg_cancel_backend))
		{
			$faults{"$function of the $kind"} = sub {
				strike_worker($node, $kind, sub { sql($node, "SELECT $function($_[0])") eq 't' });
			};
		}
	}
	for my $mode (qw(fast immediate))
	{
		$faults{"$mode shutdown"} = sub { $node->stop($mode); $node->start };
	}
	return %faults;
}

sub table_faults
{
	my ($node) = @_;
	my %statements = (
		'VACUUM FULL' => 'VACUUM FULL recur.jobs, recur.schedules, recur.steps, recur.requests, recur.limit_starts',
		'CLUSTER' => 'CLUSTER recur.jobs USING jobs_pkey',
		'REINDEX CONCURRENTLY' => 'REINDEX INDEX CONCURRENTLY recur.jobs_pkey; REINDEX INDEX CONCURRENTLY recur.jobs_startable');
	return map { my $statement = $statements{$_}; ($_ => sub { sql($node, $statement) }) } keys %statements;
}

# A role's job that kills its process at each attempt. Returns its id.
sub poison_job
{
	my ($node, $role, $attempts) = @_;
	my $position = log_position($node);
	# The gate keeps the crash from cutting off the connection that enqueues.
	my $gate = open_session($node);
	$gate->query_safe('SELECT pg_advisory_lock(2)');
	my $command = q{
		SELECT pg_advisory_xact_lock_shared(2);
		DO $$ BEGIN EXECUTE format('COPY (SELECT) TO PROGRAM %L', 'kill -9 ' || pg_backend_pid()); END $$};
	my $id = sql(
		$node, qq{
		SET ROLE $role;
		SELECT recur.enqueue(\$job\$$command\$job\$, max_attempts => $attempts, retry_delay => '0', priority => 1)});
	$gate->quit;
	wait_for_log($node, qr/job $id failed on attempt $attempts/, $position);
	return $id;
}

1;
