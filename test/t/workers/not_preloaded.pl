# Without shared_preload_libraries nothing runs, the calls say so, and nothing is lost.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', preload => 0, extension => 0);

for my $call (
	'CREATE EXTENSION pg_recur',
	q{SELECT recur.enqueue('SELECT 1')},
	q{SELECT recur.schedule('yearly', '0 0 1 1 *', 'SELECT 1', starts_at => now() - interval '1 year')})
{
	my ($status, undef, $messages) = $node->psql('postgres', $call);
	is($status, 0, "$call succeeds");
	like($messages, qr/WARNING:  pg_recur is not preloaded.*\nHINT: .*shared_preload_libraries/, 'and warns');
}

is($node->safe_psql('postgres', q{SELECT recur.cron_next('0 2 * * *', '2026-01-01 12:00Z')}),
	'2026-01-02 02:00:00+00', 'the planner works');
is($node->safe_psql('postgres', 'SELECT recur.tick()'), 1, 'tick fires the schedule');
is($node->safe_psql('postgres', q{SELECT recur.cancel(recur.enqueue('SELECT 1'))}), 't', 'cancel works');
is($node->safe_psql('postgres', q{SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'pg_recur %'}),
	0, 'there is no worker');

# The library's hooks are in force once a session has loaded it, though it has no shared memory.
is( $node->psql(
		'postgres', q{
		LOAD 'pg_recur';
		CREATE DATABASE one;
		ALTER DATABASE one SET work_mem = '1MB';
		CREATE DATABASE two TEMPLATE one;
		ALTER DATABASE two RENAME TO three;
		DROP DATABASE three;
		CREATE ROLE someone;
		DROP OWNED BY someone;
		DROP ROLE someone}),
	0,
	'databases and roles can be changed');

my $states = 'SELECT state, count(*) FROM recur.jobs GROUP BY 1 ORDER BY 1';
is($node->safe_psql('postgres', $states), "cancelled|1\npending|2", 'the jobs wait');

$node->append_conf('postgresql.conf', q{shared_preload_libraries = 'pg_recur'});
$node->restart;
wait_for_value($node, $states, "cancelled|1\nsucceeded|2", 'they run once it is preloaded');
is(($node->psql('postgres', q{SELECT recur.enqueue('SELECT 1')}))[2], '', 'the warning is gone');

$node->stop;
done_testing();
