# With too few worker slots jobs wait, a WARNING says what to raise, and nothing fails or spins.
use strict;
use warnings FATAL => 'all';

use POSIX qw(sysconf _SC_CLK_TCK);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $warning = qr/WARNING:  pg_recur is short of background worker slots.*\n.*HINT:  Raise max_worker_processes/;

# The launcher takes the only slot.
my $node = start_node('main', conf => [ 'max_logical_replication_workers = 0', 'max_worker_processes = 1' ]);

sub restart_with
{
	$node->append_conf('postgresql.conf', join "\n", @_);
	$node->stop;
	my $position = log_position($node);
	$node->start;
	return $position;
}

sub enqueue_five
{
	return $node->safe_psql('postgres',
		q{SELECT recur.enqueue('SELECT 1', max_attempts => 1) FROM generate_series(1, 5)});
}

sub cpu_seconds
{
	my ($pid) = @_;
	my @fields = split ' ', slurp_file("/proc/$pid/stat") =~ s/.*\) //r;
	return ($fields[11] + $fields[12]) / sysconf(_SC_CLK_TCK);
}

my $one_off_jobs = 'SELECT state, attempt, count(*) FROM recur.jobs WHERE schedule_id IS NULL GROUP BY 1, 2 ORDER BY 1';

enqueue_five();
$node->safe_psql('postgres', q{SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1', max_attempts => 1)});
wait_for_log($node, $warning);

# Here the passing of time is what is observed.
my $launcher = wait_for_worker($node, 'launcher');
my $cpu_before = cpu_seconds($launcher);
$node->safe_psql('postgres', 'SELECT pg_sleep(2)');
cmp_ok(cpu_seconds($launcher) - $cpu_before, '<', 0.2, 'with no slot, the launcher does not spin');
is(scalar(() = slurp_file($node->logfile) =~ /$warning/g), 1, 'it warns once');
is($node->safe_psql('postgres', $one_off_jobs), 'pending|0|5', 'the jobs wait and lose no attempt');

restart_with('max_worker_processes = 2');
wait_for_value($node, $one_off_jobs, 'succeeded|1|5', 'with one slot, the jobs run');
wait_until(
	$node,
	q{SELECT count(*) >= 3 FROM recur.jobs WHERE schedule_name = 'beat' AND state = 'succeeded'},
	'the scheduler and an executor take turns in it');

# A parallel query takes every slot, and keeps it while the table `gate` is locked.
my $position = restart_with('max_worker_processes = 5', 'recur.max_executors = 2', 'recur.enabled = off');
$node->safe_psql(
	'postgres', q{
	CREATE TABLE gate ();
	CREATE FUNCTION pass_gate() RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE AS
		'BEGIN RETURN NOT EXISTS (TABLE gate); END';
	CREATE TABLE wide WITH (parallel_workers = 4) AS SELECT generate_series(1, 10000)});
wait_until($node, q{SELECT array_agg(backend_type) = '{pg_recur launcher}' FROM pg_stat_activity
	WHERE backend_type LIKE 'pg_recur %'});
my $gate = open_session($node);
$gate->query_safe('BEGIN; LOCK gate');
my $query = open_session($node);
$query->query_until(
	qr/sent/, q{
	SET max_parallel_workers_per_gather = 4; SET parallel_setup_cost = 0;
	\echo sent
	SELECT count(*) FROM wide WHERE pass_gate();
});
wait_for_value($node, q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'parallel worker'}, 4);

enqueue_five();
$node->append_conf('postgresql.conf', 'recur.enabled = on');
$node->reload;
wait_for_log($node, $warning, $position);
is($node->safe_psql('postgres', $one_off_jobs), "pending|0|5\nsucceeded|1|5", 'jobs wait while others hold the slots');

$gate->quit;
$query->quit;
wait_for_value($node, $one_off_jobs, 'succeeded|1|10', 'they run once the slots are free');
is($node->safe_psql('postgres', 'TABLE recur.job_errors'), '', 'no attempt failed');

$node->stop;
done_testing();
