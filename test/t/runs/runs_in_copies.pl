# A run in progress goes on in a restored dump and on a promoted standby, each step once.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use RecurRuns;
use RecurTest;
use Test::More;

my $primary = start_node('primary', init => { allows_streaming => 1 });
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

# When the copies are made, `extract` is done, one job of `load` is running, and so is `upload`.
my $gate = close_gate($primary);
my $id = sql($primary, <<"SQL");
CREATE TABLE trail (n serial, step text);
CREATE PROCEDURE work(is_slow jsonb) LANGUAGE sql AS \$\$
	INSERT INTO trail (step) SELECT step FROM recur.current_job();
	$GATE WHERE is_slow = 'true' \$\$;
SELECT FROM recur.schedule('etl', '0 0 1 1 *', \$\$
	SELECT recur.step('extract', handler => 'work');
	SELECT recur.step('load', handler => 'work', for_each => '{false, true}', after => '{extract}');
	SELECT recur.step('upload', queue => 'outside', after => '{extract}');
	SELECT recur.step('refresh', handler => 'work', after => '{load, upload}');
	SELECT recur.step('tidy', handler => 'work', after => '{refresh}', always => true) \$\$, retry_delay => '0') \\gset
SELECT recur.trigger_now('etl')
SQL
wait_at_gate($primary);
wait_for_value($primary, 'SELECT count(*) FROM trail', 2);
my $upload = sql($primary, q{SELECT id FROM recur.claim('outside', lease => '1 hour')});

sub run_goes_on_ok
{
	my ($node, $db, $name) = @_;
	wait_until($node, q{SELECT state = 'succeeded' FROM recur.steps WHERE name = 'load'}, db => $db);
	is(steps_of($node, $id, db => $db), 'extract succeeded, load succeeded, upload running, refresh pending, tidy pending',
		"$name: the lost attempt is repeated, and the lease still holds the rest back");
	sql($node, "SELECT recur.complete($upload, 1)", db => $db);
	like(run_outcome($node, $id, db => $db), qr/^succeeded/, "$name: the run ends");
	is(sql($node, q{SELECT string_agg(step, ' ' ORDER BY n) FROM trail}, db => $db), 'extract load load refresh tidy',
		"$name: each step took effect once, in order");
	return;
}

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
$primary->command_ok([ 'pg_dump', '--format=custom', '--no-sync', "--file=$dump", 'postgres' ], 'the database is dumped');
for my $jobs (1, 3)
{
	sql($primary, "CREATE DATABASE copy$jobs");
	$primary->command_ok([ 'pg_restore', "--jobs=$jobs", "--dbname=copy$jobs", $dump ], "and restored by $jobs");
	run_goes_on_ok($primary, "copy$jobs", "restored by $jobs");
}

$primary->wait_for_catchup($standby, 'replay', $primary->lsn('write'));
$primary->stop('immediate');
$gate->{run}->kill_kill;
$standby->promote;
run_goes_on_ok($standby, 'postgres', 'promoted');

done_testing();
