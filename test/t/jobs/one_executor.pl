# With recur.max_executors = 1, two slow schedules take turns and neither builds a backlog.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
sql($node, q{SELECT recur.schedule(name, '* * * * * *', 'SELECT pg_sleep(1.1)') FROM unnest(ARRAY['a', 'b']) name});

my $most_unfinished = 0;
ok( poll(
		sub {
			my ($unfinished, $done) = split /\|/, sql(
				$node, q{
				SELECT max(unfinished), min(done) FROM (
					SELECT count(j.id) FILTER (WHERE finished_at IS NULL) AS unfinished,
					       count(j.id) FILTER (WHERE state = 'succeeded') AS done
					FROM recur.schedules s LEFT JOIN recur.jobs j ON schedule_id = s.id GROUP BY s.id) counts});
			$most_unfinished = $unfinished if $unfinished > $most_unfinished;
			return $done >= 3;
		}),
	'both keep completing');
is($most_unfinished, 1, 'neither ever has more than one unfinished job');
is( sql(
		$node, q{
		SELECT count(*) FROM recur.jobs a, recur.jobs b
		WHERE a.id <> b.id AND b.started_at BETWEEN a.started_at AND a.finished_at}),
	0,
	'one job runs at a time');
is(run_once($node, 'SELECT 1'), 'succeeded', 'a one-off job gets its turn too');
sql($node, 'SELECT recur.unschedule(name) FROM recur.schedules');

# The first job claims the second, and then fails at its commit.
my $second = sql(
	$node, q{
	SELECT recur.enqueue('SELECT 1')
	FROM recur.enqueue('DECLARE c CURSOR WITH HOLD FOR SELECT 1 / (random() * 0)::int', max_attempts => 1)});
wait_until(
	$node, "SELECT state = 'succeeded' FROM recur.jobs WHERE id = $second",
	'a claim that was rolled back is made again',
	timeout => 8);    # sooner than an idle executor would look

my $gate = close_gate($node);
enqueue($node, $GATE) for 1 .. 2;
wait_at_gate($node, 1);
sql($node, 'ALTER SYSTEM SET recur.max_executors = 2; SELECT pg_reload_conf()');
ok(wait_at_gate($node, 2), 'a reload raises the limit');
$gate->quit;

done_testing();
