# A thousand runs of an every-second schedule have no drift in scheduled_for.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');

# Starting in the past makes it quick. The last few are fired live, one at a time.
sql(
	$node, q{
	CREATE TABLE runs (n serial, occurrence timestamptz);
	SELECT recur.schedule('s', '* * * * * *', 'INSERT INTO runs (occurrence) SELECT (recur.current_job()).scheduled_for',
	                      catch_up => 'backfill', max_backfill => 10000,
	                      starts_at => date_trunc('second', now()) - interval '995 seconds')});
wait_until($node, 'SELECT count(*) >= 1000 FROM runs', 'a thousand runs');
is( sql(
		$node, q{
		SELECT count(*) FROM runs, recur.schedules
		WHERE n <= 1000 AND occurrence = starts_at + (n - 1) * interval '1 second'}),
	1000,
	'the nth run is for exactly the nth second');
is( sql(
		$node, q{
		SELECT count(*) FROM (SELECT started_at < lag(finished_at) OVER (ORDER BY scheduled_for) AS overlapped
		                      FROM recur.jobs) jobs
		WHERE overlapped}),
	0,
	'each starts after the one before has finished');
is(sql($node, 'SELECT count(*) FROM recur.skips'), 0, 'none is skipped');

done_testing();
