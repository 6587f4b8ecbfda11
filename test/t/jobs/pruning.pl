# The scheduler prunes by recur.retention, by itself and while schedules fire.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.retention = -1');
sql(
	$node, q{
	SELECT count(recur.cancel(recur.enqueue('SELECT 1'))) FROM generate_series(1, 5000);
	SELECT recur.enqueue('SELECT 2', '2200-01-01');
	SELECT recur.schedule('old', '0 0 1 1 *', 'SELECT 1/0', catch_up => 'backfill', max_backfill => 15,
	                      max_attempts => 1, starts_at => '2000-01-01')});
wait_for_value($node, q{SELECT count(*) FROM recur.jobs WHERE state = 'failed'}, 15);
sql(
	$node, q{
	CREATE TABLE runs (occurrence timestamptz);
	SELECT recur.pause('old');
	SELECT recur.schedule('live', '* * * * * *', 'INSERT INTO runs SELECT (recur.current_job()).scheduled_for',
	                      catch_up => 'backfill')});
wait_until($node, 'SELECT count(*) >= 2 FROM runs');

my $history = q{
	SELECT count(*) FILTER (WHERE state = 'cancelled'), count(*) FILTER (WHERE command = 'SELECT 2'),
	       count(*) FILTER (WHERE schedule_name = 'old'), extract(year FROM min(scheduled_for)),
	       (SELECT count(*) FROM recur.job_errors), (SELECT count(*) FROM recur.skips)
	FROM recur.jobs};
is(sql($node, $history), '5000|1|15|2000|15|1', '-1 keeps everything');

# Retention spares a failure until it has been dealt with.
sql($node, q{SELECT count(recur.mark_done(id)) FROM recur.jobs WHERE state = 'failed'});

my $locker = open_session($node);
$locker->query_safe('BEGIN; SELECT FROM recur.jobs WHERE id = 1 FOR UPDATE');
sql($node, q{ALTER SYSTEM SET recur.retention = '1s'; SELECT pg_reload_conf()});
wait_for_value(
	$node, $history, '1|1|10|2005|10|1',
	"after a reload, what is left is a locked job, an unfinished one and each schedule's newest ten",
	timeout => 30);
$locker->quit;
wait_for_value($node, $history, '0|1|10|2005|10|1', 'the locked job goes once it is free');

my $runs = sql($node, 'SELECT count(*) FROM runs');
wait_until($node, "SELECT count(*) > $runs AND count(*) = extract(epoch FROM max(occurrence) - min(occurrence)) + 1 FROM runs",
	'a schedule fired throughout');

sql($node, q{SELECT recur.unschedule('old')});
wait_until(
	$node,
	q{SELECT NOT EXISTS (SELECT FROM recur.jobs WHERE schedule_name = 'old') AND NOT EXISTS (TABLE recur.job_errors)
	         AND NOT EXISTS (TABLE recur.skips)},
	'a schedule that is gone keeps nothing');

done_testing();
