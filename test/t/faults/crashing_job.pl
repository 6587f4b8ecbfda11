# A job that crashes the server every time is charged for each crash, and so stops.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

# With this WAL writer, a commit that is not flushed on purpose is lost in the crash.
my $node = start_node('main',
	conf => [ 'recur.max_executors = 1', 'wal_writer_delay = 10s', 'bgwriter_lru_maxpages = 0' ]);

# Starts are counted in a file, since no table would keep them.
$node->safe_psql(
	'postgres', q{
	CREATE TABLE done (job_id bigint);
	CREATE PROCEDURE crash() LANGUAGE plpgsql AS $$
	DECLARE
		id bigint := (recur.current_job()).id;
	BEGIN
		INSERT INTO done VALUES (id);
		EXECUTE format('COPY (SELECT) TO PROGRAM %L',
			format('cat >>starts.%s; kill -9 %s', id, pg_backend_pid()));
	END $$});

# The jobs are due a moment after the commit, so that the crash cannot cut off this connection.
sub enqueue_soon
{
	my @calls = map { "recur.enqueue('$_', now() + '0.3 s', max_attempts => 2, retry_delay => '0')" } @_;
	return split /\|/, $node->safe_psql('postgres',
		'SET synchronous_commit = on; SELECT ' . join(', ', @calls));
}

sub check_that_it_stops
{
	my ($id, $case) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	wait_for_value($node, "SELECT state, attempt FROM recur.jobs WHERE id = $id",
		'failed|2', "$case: the job fails");
	is(slurp_file($node->data_dir . "/starts.$id"), "\n" x 2, "$case: it started max_attempts times");
	is($node->safe_psql('postgres', "SELECT attempt, sqlstate FROM recur.job_errors WHERE job_id = $id ORDER BY 1"),
		"1|57P02\n2|57P02", "$case: each crash is recorded");
	is($node->safe_psql('postgres', "SELECT count(*) FROM done WHERE job_id = $id"),
		0, "$case: its work is not stored");
	return;
}

my $harmless = 'INSERT INTO done SELECT id FROM recur.current_job()';

sub check_that_it_ran_once
{
	my ($id, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	wait_until($node, "SELECT finished_at IS NOT NULL FROM recur.jobs WHERE id = $id");
	is( $node->safe_psql(
			'postgres', "SELECT state, attempt FROM recur.jobs JOIN done ON job_id = id WHERE id = $id"),
		'succeeded|1', $name);
	return;
}

my ($crasher, $after) = enqueue_soon('CALL crash()', $harmless);
check_that_it_stops($crasher, 'default settings');
check_that_it_ran_once($after, 'the job behind it is not charged');
wait_for_log($node, qr/pg_recur job $crasher failed on attempt 2: the job's executor was lost/);

(my $before, $crasher) = enqueue_soon("SET synchronous_commit = off; $harmless", 'CALL crash()');
check_that_it_stops($crasher, 'claimed by a job that commits asynchronously');
check_that_it_ran_once($before, 'the job before it stays done');

$node->append_conf('postgresql.conf', 'synchronous_commit = off');
$node->restart;
($crasher) = enqueue_soon('CALL crash()');
check_that_it_stops($crasher, 'synchronous_commit off');

$node->stop;
done_testing();
