# A database or role with an endless supply of jobs cannot starve the others.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 2');
$node->safe_psql(
	'postgres', q{
	CREATE ROLE greedy LOGIN;
	CREATE ROLE modest LOGIN;
	GRANT USAGE ON SCHEMA recur TO greedy, modest;
	CREATE PROCEDURE work_forever() LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_sleep(0.05);
		PERFORM recur.enqueue('CALL work_forever()', run_at => '2000-01-01');
	END $$});
$node->safe_psql('postgres', "CREATE DATABASE $_ TEMPLATE postgres") for qw(busy quiet);

# Each job leaves a successor that has been due for longer than anything of anyone else's.
sub flood
{
	my ($database) = @_;
	$node->safe_psql($database,
		q{SET ROLE greedy; SELECT recur.enqueue('CALL work_forever()') FROM generate_series(1, 20)});
	return;
}

sub check_progress
{
	my ($database, $role, $count, $name) = @_;
	my $now = $node->safe_psql($database, 'SELECT now()');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until(
		$node, qq{
		SELECT count(*) >= $count FROM recur.jobs
		WHERE owner::text = '$role' AND state = 'succeeded' AND started_at > '$now'},
		$name, db => $database);
}

flood('busy');
wait_for_value($node, q{SELECT count(*) FROM recur.jobs WHERE state = 'running'},
	2, 'with nobody else about, one role gets every executor', db => 'busy');

$node->safe_psql($_, q{SET ROLE modest; SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1')}) for qw(busy quiet);
check_progress('busy', 'modest', 2, 'another role in its database gets its runs');
check_progress('quiet', 'modest', 2, 'another database gets its runs');

$node->append_conf('postgresql.conf', 'recur.max_executors = 1');
$node->reload;
flood('postgres');
wait_until($node, q{SELECT count(*) <= 1 FROM pg_stat_activity WHERE backend_type = 'pg_recur executor'});
check_progress($_, 'modest', 2, "with one executor and two floods, the schedule in $_ runs") for qw(busy quiet);
check_progress($_, 'greedy', 5, "the flood in $_ goes on too") for qw(busy postgres);

# Jobs that fail at once take another way through the executor.
$node->safe_psql('quiet',
	q{SET ROLE greedy; SELECT recur.enqueue('SELECT pg_sleep(0.02), 1 / (random() * 0)', max_attempts => 1000000,
		retry_delay => '0') FROM generate_series(1, 5)});
wait_until($node, 'SELECT count(*) > 0 FROM recur.job_errors', db => 'quiet');
check_progress('quiet', 'modest', 2, 'a flood of failing jobs starves nobody either');

$node->stop;
done_testing();
