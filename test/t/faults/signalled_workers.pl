# What pg_terminate_backend and pg_cancel_backend do to each kind of worker, and to its job.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
$node->safe_psql(
	'postgres', q{
	CREATE TABLE done (job_id bigint);
	SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1')});
my $gate = open_session($node);

# Returns the ids of a job and its executor. The job has done its work, and waits for open_gate.
sub start_job
{
	my ($max_attempts) = @_;
	$gate->query_safe('SELECT pg_advisory_lock(1)');
	my $id = $node->safe_psql(
		'postgres', qq{
		SELECT recur.enqueue('INSERT INTO done SELECT id FROM recur.current_job(); SELECT pg_advisory_xact_lock(1)',
			max_attempts => $max_attempts, retry_delay => '0')});
	my $pid = poll(
		sub { $node->safe_psql('postgres', q{SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory'}) });
	return ($id, $pid // die 'the job did not start');
}

sub open_gate { return $gate->query_safe('SELECT pg_advisory_unlock(1)') }

# State, attempts, the SQLSTATE of each error, and how often the work is stored.
sub fate
{
	my ($id) = @_;
	wait_until($node, "SELECT finished_at IS NOT NULL FROM recur.jobs WHERE id = $id");
	return $node->safe_psql(
		'postgres', qq{
		SELECT state, attempt, array(SELECT sqlstate FROM recur.job_errors WHERE job_id = id),
			(SELECT count(*) FROM done WHERE job_id = id)
		FROM recur.jobs WHERE id = $id});
}

sub check_that_schedule_fires
{
	my ($name) = @_;
	my $now = $node->safe_psql('postgres', 'SELECT now()');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until($node,
		"SELECT count(*) > 0 FROM recur.jobs WHERE state = 'succeeded' AND scheduled_for > '$now'", $name);
}

my %sqlstate_of = (pg_terminate_backend => '57P01', pg_cancel_backend => '57014');
for my $function (sort keys %sqlstate_of)
{
	my ($id, $pid) = start_job(2);
	$node->safe_psql('postgres', "SELECT $function($pid)");
	wait_until($node, "SELECT attempt = 2 FROM recur.jobs WHERE id = $id");
	open_gate();
	is(fate($id), "succeeded|2|{$sqlstate_of{$function}}|1", "$function of an executor costs one attempt");

	($id, $pid) = start_job(1);
	$node->safe_psql('postgres', "SELECT $function($pid)");
	is(fate($id), "failed|1|{$sqlstate_of{$function}}|0", "$function on the last attempt fails the job");
	open_gate();

	for my $kind (qw(launcher scheduler))
	{
		($id) = start_job(1);
		$node->safe_psql('postgres', "SELECT $function(" . wait_for_worker($node, $kind) . ')');
		wait_for_worker($node, $kind);
		check_that_schedule_fires("schedules fire after $function of the $kind");
		open_gate();
		is(fate($id), 'succeeded|1|{}|1', "a running job does not notice $function of the $kind");
	}
}

# Holding no handle on the executor, the new launcher has to learn of its end some other way.
my ($id, $pid) = start_job(2);
my $launcher = wait_for_worker($node, 'launcher');
$node->safe_psql('postgres', "SELECT pg_terminate_backend($launcher, 60000)");
wait_for_worker($node, 'launcher');
$node->safe_psql(
	'postgres', qq{
	SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
	WHERE backend_type = 'pg_recur executor' AND pid <> $pid});
check_that_schedule_fires('a new launcher adds an executor beside a busy one that it did not start');
$node->safe_psql('postgres', "SELECT pg_terminate_backend($pid, 60000)");
open_gate();
is(fate($id), 'succeeded|2|{57P01}|1', 'a job is retried when its executor ends under a new launcher');

$node->safe_psql('postgres',
	q{SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE backend_type LIKE 'pg_recur %'});
check_that_schedule_fires('schedules fire after all workers were terminated');

$gate->quit;
$node->stop;
done_testing();
