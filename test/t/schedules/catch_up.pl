# What each catch_up policy does about the time that the server was down.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

use Time::HiRes qw(time);

my $node = start_node('main');
sql(
	$node, q{
	CREATE TABLE runs (name text, occurrence timestamptz);
	SELECT recur.schedule(policy, '* * * * * *', catch_up => policy, max_backfill => 10000, starts_at => now(),
	                      command => 'INSERT INTO runs SELECT schedule_name, scheduled_for FROM recur.current_job()')
	FROM unnest(ARRAY['skip', 'backfill', 'coalesce']) policy});
wait_until($node, 'SELECT count(DISTINCT name) = 3 FROM runs');

$node->stop;
my $down = int(time) + 1;
my $up = $down + 3;
poll(sub { time > $up });
$node->start;
wait_until($node, "SELECT count(DISTINCT name) = 3 FROM runs WHERE occurrence > to_timestamp($up + 2)",
	'all three go on after a restart');

# What became of each second up to each schedule's latest run.
sql(
	$node, q{
	CREATE TABLE seconds AS
	SELECT name, at,
	       (SELECT count(*) FROM runs r WHERE r.name = s.name AND occurrence = at) AS ran,
	       (SELECT count(*) FROM recur.skips WHERE schedule_name = name AND at BETWEEN first_at AND last_at) AS skipped
	FROM recur.schedules s,
	     generate_series(date_trunc('second', starts_at + interval '0.999999 seconds'),
	                     (SELECT max(occurrence) FROM runs r WHERE r.name = s.name), '1 second') at});

is(sql($node, q{SELECT bool_and(ran = 1 AND skipped = 0) FROM seconds WHERE name = 'backfill'}),
	't', 'backfill has no gap and no double');
is(sql($node, 'SELECT bool_and(ran + skipped = 1) FROM seconds'), 't', 'every second either ran or is recorded');
is( sql($node, q{SELECT bool_and(count = extract(epoch FROM last_at - first_at) + 1 AND reason = 'catch_up') FROM recur.skips}),
	't', 'each gap is counted');

my %gap = (skip => [ $down + 1, $up ], coalesce => [ $down, $up - 1 ]);
for my $policy (sort keys %gap)
{
	my ($first, $last) = @{ $gap{$policy} };
	is( sql(
			$node, qq{
			SELECT count(*) FROM recur.skips
			WHERE schedule_name = '$policy' AND first_at <= to_timestamp($first) AND last_at >= to_timestamp($last)}),
		1, "$policy records the downtime as one gap");
}

done_testing();
