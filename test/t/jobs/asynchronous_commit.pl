# With synchronous_commit off for the owner, executors do not flush for each job.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

# With the WAL writer this slow, only the executor moves the flushed position.
my $node = start_node('main',
	conf => [ 'recur.max_executors = 1', 'wal_writer_delay = 10s', 'wal_writer_flush_after = 1GB', 'autovacuum = off' ]);
add_roles($node, qw(careful hasty));
sql(
	$node, q{
	ALTER ROLE hasty SET synchronous_commit = off;
	CREATE TABLE starts (flushed pg_lsn);
	GRANT INSERT ON starts TO PUBLIC});

my $JOBS = 200;

# How many different flushed positions the jobs saw as they started.
sub flushes
{
	my ($role, $max_attempts, $first) = @_;
	sql($node, 'TRUNCATE starts');
	sql_as(
		$node, $role, qq{
		SELECT recur.enqueue('@{[ $first // '' ]} INSERT INTO starts VALUES (pg_current_wal_flush_lsn())',
			max_attempts => $max_attempts)
		FROM generate_series(1, $JOBS)});
	wait_for_value($node, 'SELECT count(*) FROM starts', $JOBS);
	return sql($node, 'SELECT count(DISTINCT flushed) FROM starts');
}

is(flushes('careful', 3), $JOBS, 'by default each claim is flushed before its job starts');
is(flushes('careful', 3, 'SET synchronous_commit = off;'), $JOBS, 'whatever the job before it has set');
cmp_ok(flushes('hasty', 3), '<', $JOBS / 2, 'not where the owner has synchronous_commit off');
is(flushes('hasty', 1), $JOBS, 'but always for a last attempt, which must not start twice');

$node->stop('immediate');
$node->start;
is(flushes('hasty', 3), $JOBS, 'and for a while after a crash, so that a job which causes one is charged');

$node->stop;
done_testing();
