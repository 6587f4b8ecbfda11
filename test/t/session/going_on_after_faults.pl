# What has committed does not run again after a shutdown, a crash or a terminated executor either.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => [ 'recur.max_executors = 6', 'max_worker_processes = 16' ]);
sql(
	$node, q{
	CREATE TABLE t (job bigint DEFAULT (recur.current_job()).id, n int);
	CREATE UNLOGGED TABLE staging (n int);
	CREATE TABLE barrier (is_open boolean);
	CREATE FUNCTION pause() RETURNS void LANGUAGE plpgsql AS $$
		BEGIN WHILE NOT EXISTS (TABLE barrier) LOOP PERFORM pg_sleep(0.05); END LOOP; END $$});

my ($one, $two) = map { "INSERT INTO t (n) VALUES ($_)" } 1, 2;
my @jobs = (
	[ 'statements', "$one; SELECT recur.step('a', 'SELECT'); COMMIT; $two; SELECT pause()", q{expires_after => '1 hour'} ],
	[ 'a procedure', "DO \$\$ BEGIN $one; COMMIT; PERFORM pause(); END \$\$" ],
	[ 'a procedure that is safe to repeat', "DO \$\$ BEGIN PERFORM recur.safe_to_repeat(); $one; COMMIT; PERFORM pause(); END \$\$" ],
	[ 'an unlogged table', "$one; INSERT INTO staging VALUES (1); COMMIT; SELECT pause()" ],
	[ 'one attempt', "$one; SELECT pause()", 'max_attempts => 1' ]);

sub strike
{
	my ($name, $fault, @expected) = @_;
	sql($node, 'TRUNCATE barrier');
	my @ids = map { my (undef, $command, @options) = @$_; enqueue($node, $command, q{retry_delay => '0'}, @options) } @jobs;
	wait_for_value($node, q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'}, scalar @jobs);
	$fault->();
	sql($node, 'INSERT INTO barrier VALUES (true)');
	for my $i (0 .. $#jobs)
	{
		is(outcome($node, $ids[$i]) . ': ' . sql($node, "SELECT string_agg(n::text, ' ' ORDER BY n) FROM t WHERE job = $ids[$i]"),
			$expected[$i], "$name: $jobs[$i][0]");
	}
	wait_for_value($node, "SELECT state FROM recur.jobs WHERE run_id = $ids[0]", 'succeeded', "$name: the step has stayed");
	return @ids;
}

strike(
	'a clean shutdown',
	sub { $node->restart },
	'succeeded: 1 2', 'failed 57P01: 1', 'succeeded: 1 1', 'succeeded: 1', 'failed 57P01: ');

strike(
	'a terminated executor',
	sub { sql($node, q{SELECT pg_terminate_backend(pid, 30000) FROM recur.running}) },
	'succeeded 57P01: 1 2', 'failed 57P01: 1', 'succeeded 57P01: 1 1', 'succeeded 57P01: 1', 'failed 57P01: ');

my $waiting = enqueue($node, "INSERT INTO staging VALUES (1); COMMIT; SELECT 1 / (attempt - 1) FROM recur.current_job()", q{retry_delay => '1 hour'});
wait_until($node, "SELECT last_error IS NOT NULL FROM recur.jobs WHERE id = $waiting");
my @ids = strike(
	'a crash',
	sub { $node->stop('immediate'); $node->start },
	'succeeded 57P02: 1 2', 'failed 57P02: 1', 'succeeded 57P02: 1 1', 'failed 57P02: 1', 'failed 57P02: ');
like(sql($node, "SELECT hint FROM recur.job_errors WHERE job_id = $ids[3]"), qr/unlogged table.*recur\.retry/, 'the hint names the cause');
sql($node, "SELECT recur.retry($ids[3])");
is(outcome($node, $ids[3]), 'succeeded 57P02', 'and retry goes on');

sql($node, "UPDATE recur.jobs SET run_at = now() WHERE id = $waiting");
is(outcome($node, $waiting), 'failed 22012 55000', 'a crash between two attempts counts too');

done_testing();
