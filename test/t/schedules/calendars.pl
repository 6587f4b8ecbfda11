# Rules, calendars and ends with the real scheduler, and through a dump.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('calendars');
my $runs_of = sub { "SELECT count(*) FROM recur.jobs WHERE schedule_name = '$_[0]' AND state = 'succeeded'" };

sql($node, q{
	SELECT recur.set_calendar('plant', ARRAY(SELECT current_date + n FROM generate_series(-2, 2) n), '{}');
	SELECT recur.schedule('gated', '* * * * * *', 'SELECT 1', calendar => 'plant');
	SELECT recur.schedule('thrice', 'FREQ=SECONDLY;COUNT=3', 'SELECT 1', starts_at => now(), catch_up => 'backfill');
	SELECT recur.schedule('ending', '* * * * * *', 'SELECT 1', catch_up => 'backfill',
		starts_at => date_trunc('second', now()), ends_at => date_trunc('second', now()) + '1 second');
});
wait_for_value($node, $runs_of->('thrice'), 3, 'a rule with COUNT=3 runs three times');
wait_for_value($node, $runs_of->('ending'), 2, 'ends_at itself still fires');
is(sql($node, 'SELECT name FROM recur.schedules s WHERE recur.has_finished(s) ORDER BY name'),
	"ending\nthrice", 'both have finished');
is(sql($node, q{SELECT count(*) FROM recur.jobs WHERE schedule_name = 'gated'}), 0, 'nothing fires on a closed day');

sql($node, q{SELECT recur.set_calendar('plant', weekend => '{}')});
wait_until($node, 'SELECT (' . $runs_of->('gated') . ') > 0', 'opening the day wakes the scheduler', timeout => 30);
is(sql($node, 'SELECT count(*) FROM recur.skips WHERE schedule_name <> $$gated$$ OR first_at < now() - interval $$1 hour$$'),
	0, 'closed days and ends leave no skips');
sql($node, q{SELECT recur.unschedule('gated')});

sql($node, q{
	SELECT recur.set_calendar('bank', '{2427-05-31}', valid_until => '2427-12-31');
	SELECT recur.schedule('billing', 'FREQ=MONTHLY;BYMONTHDAY=-1', 'SELECT 1', 'Asia/Tokyo',
		starts_at => '2427-05-01 09:00+09', calendar => 'bank', when_closed => 'previous');
	CREATE DATABASE restored;
});
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'the database is dumped');
$node->command_ok([ 'pg_restore', '--exit-on-error', '-d', 'restored', $dump ], 'and restored');
is( sql($node, q{SET timezone = 'Asia/Tokyo'; BEGIN READ ONLY; SELECT recur.upcoming('billing', 2); COMMIT}, db => 'restored'),
	"2427-05-28 09:00:00+09\n2427-06-30 09:00:00+09",
	'a restored schedule has its rule and its calendar');

done_testing();
