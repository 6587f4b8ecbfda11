# recur.health() on the state of the server, the other tools in each such state, and recur_failed.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $faults = q{SELECT coalesce(string_agg(name, ' '), 'none') FROM recur.health() WHERE NOT ok};
my $node = start_node('main', preload => 0, init => { allows_streaming => 1 });

sub check
{
	my ($server, $name, $column) = @_;
	return $server->safe_psql('postgres', "SELECT $column FROM recur.health() WHERE name = '$name'");
}

sub tools_work
{
	my ($server, $where) = @_;
	is( $server->safe_psql(
			'postgres', q{
			SELECT verdict FROM recur.status WHERE name = 'yearly';
			SELECT sum(runs) FROM recur.forecast('1 day', after => '2098-12-31 12:00+00');
			SELECT failures_in_a_row FROM recur.stats WHERE name = 'yearly';
			SELECT recur.report() LIKE '%<h3>yearly</h3>%'}),
		"ok\n1\n0\nt",
		"status, forecast, stats and report work $where");
	return;
}

$node->safe_psql('postgres',
	q{SELECT recur.schedule('yearly', '0 0 1 1 *', 'SELECT 1', starts_at => '2090-01-01')});
is($node->safe_psql('postgres', $faults), 'preloaded', 'not preloaded');
like(check($node, 'preloaded', 'value, remedy'), qr/^0\|.*shared_preload_libraries/, 'its remedy');
tools_work($node, 'without preloading');

$node->append_conf('postgresql.conf', "shared_preload_libraries = 'pg_recur'");
$node->restart;
wait_for_value($node, $faults, 'none', 'a healthy server passes every check');

# The answer is about the workers, not about the session that asks.
my $session = open_session($node);
$session->query_safe('ALTER DATABASE postgres SET recur.enabled = off');
is($session->query_safe($faults), 'enabled', 'disabled, seen by a session from before');
my $disabled = open_session($node);
$node->safe_psql('postgres', check($node, 'enabled', 'remedy'));
is($disabled->query_safe($faults), 'none', 'the remedy can be run as it stands');
$node->safe_psql('postgres', 'ALTER DATABASE postgres RESET recur.enabled');

$node->safe_psql('postgres', 'CREATE ROLE resting; ALTER ROLE resting SET recur.enabled = off');
is($node->safe_psql('postgres', $faults), 'enabled_for_roles', 'disabled for a role');
$node->safe_psql('postgres', check($node, 'enabled_for_roles', 'remedy'));
is($node->safe_psql('postgres', $faults), 'none', 'which its remedy mends');
$node->safe_psql('postgres', 'DROP ROLE resting');
is($disabled->query_safe($faults), 'none', 'a reset is seen by a session from before');
$disabled->quit;
is($node->safe_psql('postgres', "SET recur.enabled = off; $faults"), 'none', 'SET stops no worker');
$node->safe_psql('postgres', 'ALTER SYSTEM SET recur.enabled = off; SELECT pg_reload_conf()');
wait_for_value($node, $faults, 'enabled', 'disabled for the server');
$node->safe_psql('postgres', 'ALTER SYSTEM RESET recur.enabled; SELECT pg_reload_conf()');
wait_for_value($node, $faults, 'none');

$node->safe_psql('postgres', 'ALTER DATABASE postgres IS_TEMPLATE true');
like(check($node, 'enabled', 'ok, detail'), qr/^f\|A template/, 'a template');
$node->safe_psql('postgres', check($node, 'enabled', 'remedy'));
is($node->safe_psql('postgres', $faults), 'none', 'no longer a template');

my $listened = $session->query_safe(
	q{LISTEN recur_failed;
	SELECT recur.enqueue('SELECT 1'), recur.enqueue('SELECT 1 / 0', max_attempts => 2, retry_delay => '0')});
my (undef, $failed) = split /\|/, $listened;
wait_until($node, q{SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs});
$node->safe_psql('postgres', q{NOTIFY recur_failed, 'end'});
poll(sub { ($listened .= $session->query_safe('SELECT 1')) =~ /payload "end"/ });
is_deeply([ $listened =~ /"recur_failed" with payload "(\d+)"/g ],
	[$failed], 'recur_failed gets the id of the job that failed for good, once');

my $loader = $session->query_safe(
	'INSERT INTO recur.skips SELECT * FROM recur.skips WHERE false; SELECT pg_backend_pid()');
is($node->safe_psql('postgres', $faults), 'restore_hold', 'held by a restore');
like(check($node, 'restore_hold', 'detail'), qr/process $loader /, 'the loader is named');
is($session->query_safe($faults), 'restore_hold', 'the loader sees it too');
$session->quit;
wait_for_value($node, $faults, 'none', 'the hold ends with its connection');

$node->safe_psql('postgres',
	q{CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'});
$node->safe_psql(
	'latin', q{
	CREATE EXTENSION pg_recur;
	SELECT recur.schedule('s', '0 0 1 1 *', 'SELECT 1', starts_at => '2090-01-01');
	SELECT recur.trigger_now('s')});
wait_for_value($node, q{SET client_encoding = 'UTF8'; SELECT recent FROM recur.status},
	'+', 'plain marks in a database that is not UTF-8', db => 'latin');
is($node->safe_psql('latin', "$faults; SELECT count(*) > 0 FROM recur.forecast()"),
	"none\nt", 'health and forecast work there');

$node->safe_psql('latin',
	q{SELECT recur.schedule('s' || n, n || ' * * * * *', 'SELECT 1', starts_at => '2090-01-01') FROM generate_series(0, 59) n}
);
my (undef, undef, $error) = $node->psql('latin',
	q{SET statement_timeout = '20ms'; SELECT * FROM recur.forecast('1 year', '1 hour', '2091-01-01')});
like($error, qr/statement timeout/, 'a long forecast can be cancelled');

# Damage is reported, also when it keeps other checks from running.
my $damage = 'BEGIN; SET LOCAL allow_system_table_mods = on;';
is(sql($node, "$damage DROP INDEX recur.jobs_startable; $faults"), 'tables', 'a missing index');
like(
	sql($node, qq{
		$damage ALTER TABLE recur.jobs RENAME run_at TO due_at;
		SELECT name, detail FROM recur.health() WHERE name IN ('job_lag', 'tables') AND NOT ok}),
	qr/^job_lag\|This could not be checked: column "run_at".*\ntables\|.*run_at of recur.jobs is missing/,
	'a renamed column');

$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->start;
is($standby->safe_psql('postgres', $faults), 'primary', 'a standby');
tools_work($standby, 'on a standby');
$standby->promote;
wait_for_value($standby, $faults, 'none', 'promoted');
$standby->stop;

# One slot leaves no room beside the launcher, and none leaves no launcher.
for my $slots (1, 0)
{
	$node->append_conf('postgresql.conf', "max_logical_replication_workers = 0\nmax_worker_processes = $slots");
	$node->restart;
	wait_for_log($node, qr/short of background worker slots/) if $slots;
	wait_for_value($node, $faults, 'worker_shortage', "short of slots with $slots");
}
like(check($node, 'worker_shortage', 'remedy'), qr/max_worker_processes, now 0/, 'its remedy');

done_testing();
