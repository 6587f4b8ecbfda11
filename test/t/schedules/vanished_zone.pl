# A schedule whose time zone has vanished is reported, and the others run.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.enabled = off');

# The server's zone files are the system's, so the row is changed instead: this is how it reads once
# an update of tzdata, or a restore elsewhere, has taken its zone away. It is the first to come due.
$node->safe_psql(
	'postgres', q{
	SELECT recur.schedule(name, '* * * * * *', 'SELECT 1', 'Europe/Paris', 'backfill', 10000,
		starts_at => date_trunc('second', now()))
	FROM unnest('{restored, redefined, sound}'::text[]) name;
	UPDATE recur.schedules SET time_zone = 'Atlantic/Atlantis' WHERE name <> 'sound'});
$node->append_conf('postgresql.conf', 'recur.enabled = on');
$node->reload;

my $report = qr/WARNING:  schedule "restored" cannot fire: .*Atlantic\/Atlantis/;
wait_for_log($node, $report);
my $scheduler = wait_for_worker($node, 'scheduler', 'postgres');
wait_until(
	$node,
	q{SELECT count(*) >= 3 FROM recur.jobs WHERE schedule_name = 'sound' AND state = 'succeeded'},
	'the other schedule runs');
is( $node->safe_psql('postgres', q{SELECT name FROM recur.schedules WHERE problem LIKE '%Atlantis%' ORDER BY 1}),
	"redefined\nrestored", 'the broken schedules name the zone in their problem');
is($node->safe_psql('postgres', 'SELECT DISTINCT schedule_name FROM recur.jobs'), 'sound', 'they get no job');
is(wait_for_worker($node, 'scheduler', 'postgres'), $scheduler, 'the scheduler lives on');
is(scalar(() = slurp_file($node->logfile) =~ /$report/g), 1, 'each is reported once');

$node->restart;
my $now = $node->safe_psql('postgres', 'SELECT now()');
my $fires_again = sub {
	return "SELECT count(*) > 0 FROM recur.jobs WHERE schedule_name = '$_[0]' AND state = 'succeeded'"
	  . " AND scheduled_for > '$now'";
};
wait_until($node, $fires_again->('sound'), 'the other schedule runs after a restart');

$node->safe_psql('postgres', q{UPDATE recur.schedules SET time_zone = 'Europe/Paris' WHERE name = 'restored'});
wait_until($node, $fires_again->('restored'), 'a schedule goes on when its zone is back');

$node->safe_psql(
	'postgres', q{
	SELECT recur.schedule(name, cron, command, 'Europe/Lisbon', catch_up, max_backfill, starts_at => starts_at)
	FROM recur.schedules WHERE name = 'redefined'});
wait_until($node, $fires_again->('redefined'), 'a schedule goes on when it is given another zone');

is($node->safe_psql('postgres', 'SELECT name FROM recur.schedules WHERE problem IS NOT NULL'),
	'', 'no problem is left');
is( $node->safe_psql(
		'postgres', qq{
		SELECT name, count(*) FROM recur.schedules, generate_series(starts_at, '$now', '1 second') occurrence
		WHERE 1 <> (SELECT count(*) FROM recur.jobs WHERE schedule_name = name AND scheduled_for = occurrence)
		GROUP BY 1}),
	'',
	'what they missed is backfilled');

$node->stop;
done_testing();
