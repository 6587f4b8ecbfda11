# recur.enabled and recur.max_executors take effect without a restart.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
$node->safe_psql('postgres', 'CREATE DATABASE other');
$node->safe_psql('other', 'CREATE EXTENSION pg_recur');

sub reload_with
{
	my ($setting, $value) = @_;
	$node->safe_psql('postgres', "ALTER SYSTEM SET $setting = $value; SELECT pg_reload_conf()");
	wait_for_value($node, "SHOW $setting", $value, db => 'template1');
	return;
}

my $gate = open_session($node);
my $at_gate = q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory'};
my $states = 'SELECT state, attempt, count(*) FROM recur.jobs GROUP BY 1, 2 ORDER BY 1';

$gate->query_safe('SELECT pg_advisory_lock(1)');
$node->safe_psql('postgres',
	q{SELECT recur.enqueue('SELECT pg_advisory_xact_lock_shared(1), pg_sleep(0.05)') FROM generate_series(1, 12)});
wait_for_value($node, $at_gate, 1);
is($node->safe_psql('postgres', $states), "pending|0|11\nrunning|1|1", 'one job runs at max_executors = 1');

reload_with('recur.max_executors', 3);
wait_for_value($node, $at_gate, 3, 'raising it starts more');

reload_with('recur.max_executors', 1);
is($node->safe_psql('postgres', $states), "pending|0|9\nrunning|1|3", 'lowering it interrupts no job');
$gate->query_safe('SELECT pg_advisory_unlock(1)');
wait_for_value($node, $states, 'succeeded|1|12');
wait_until(
	$node,
	q{SELECT count(*) <= 1 FROM pg_stat_activity WHERE backend_type = 'pg_recur executor'},
	'the surplus executors leave',
	timeout => 8);    # sooner than idle ones would
is( $node->safe_psql(
		'postgres', q{
		SELECT count(*) FROM recur.jobs a JOIN recur.jobs b
		ON a.id > 6 AND b.id > a.id AND (a.started_at, a.finished_at) OVERLAPS (b.started_at, b.finished_at)}),
	0,
	'the later jobs ran one at a time');
reload_with('recur.max_executors', 4);

$node->safe_psql($_, q{SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1')}) for qw(postgres other);

sub check_that_it_runs
{
	my ($database, $name) = @_;
	my $now = $node->safe_psql($database, 'SELECT now()');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until(
		$node, qq{
		SELECT bool_or(state = 'succeeded' AND scheduled_for > '$now')
			AND bool_and(state = 'succeeded' OR schedule_id IS NOT NULL) FROM recur.jobs},
		$name, db => $database);
}

# Leaves a job pending, and waits until the schedule is overdue, which shows that nobody fires it.
sub check_that_it_stands_still
{
	my ($database, $name) = @_;
	wait_until($node,
		"SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type LIKE 'pg_recur %' AND datname = '$database'");
	my $id = $node->safe_psql($database, q{SELECT recur.enqueue('SELECT 1')});
	my $now = $node->safe_psql($database, 'SELECT now()');
	wait_until($node, "SELECT now() > greatest(next_fire_at, '$now') + '0.5 s' FROM recur.schedules",
		db => $database);
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is($node->safe_psql($database, "SELECT state FROM recur.jobs WHERE id >= $id"), 'pending', $name);
}

$gate->query_safe('SELECT pg_advisory_lock(1)');
my $id = $node->safe_psql('postgres', q{SELECT recur.enqueue('SELECT pg_advisory_xact_lock_shared(1)')});
wait_for_value($node, $at_gate, 1);
reload_with('recur.enabled', 'off');
$gate->quit;
wait_for_value($node, "SELECT state, attempt FROM recur.jobs WHERE id = $id",
	'succeeded|1', 'recur.enabled = off lets a running job finish');
check_that_it_stands_still($_, "it stops the workers in $_") for qw(postgres other);

$node->safe_psql('postgres', 'ALTER DATABASE other SET recur.enabled = on');
check_that_it_runs('other', 'ALTER DATABASE turns one database on');
check_that_it_stands_still('postgres', 'the rest stay off');

reload_with('recur.enabled', 'on');
check_that_it_runs('postgres', 'recur.enabled = on starts the workers again');

$node->safe_psql('postgres', 'ALTER DATABASE other SET recur.enabled = off');
check_that_it_stands_still('other', 'ALTER DATABASE turns one database off');
check_that_it_runs('postgres', 'the rest go on');

$node->safe_psql('postgres', 'ALTER DATABASE other RESET recur.enabled');
check_that_it_runs('other', 'RESET turns it on again');

# Some of these executors connect while it is off, and say so only when it is on again.
$node->safe_psql(
	'other', q{
	ALTER DATABASE other SET recur.enabled = off;
	SELECT recur.enqueue('SELECT 1');
	SELECT pg_sleep(random() * 0.005);
	ALTER DATABASE other RESET recur.enabled;
	SELECT pg_sleep(0.01);} x 20);
check_that_it_runs('other', 'turning it off and on quickly leaves it on');
$node->safe_psql('postgres',
	q{SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE backend_type = 'pg_recur executor'});
check_that_it_runs('other', 'for later executors too');

$node->stop;
done_testing();
