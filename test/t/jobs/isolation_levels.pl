# Jobs succeed at any isolation level, and unrelated ones never conflict through the bookkeeping.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql(
	$node, q{
	CREATE TABLE seen (isolation text);
	CREATE FUNCTION expect(setting text, value text) RETURNS void LANGUAGE plpgsql
		AS $$ BEGIN ASSERT current_setting(setting) = value; END $$});

for my $case (
	[ 'READ ONLY', 'transaction_read_only', 'on' ],
	[ 'ISOLATION LEVEL REPEATABLE READ', 'transaction_isolation', 'repeatable read' ],
	[ 'ISOLATION LEVEL SERIALIZABLE', 'transaction_isolation', 'serializable' ],
	[ 'ISOLATION LEVEL SERIALIZABLE, READ ONLY, DEFERRABLE', 'transaction_deferrable', 'on' ])
{
	my ($mode, $setting, $value) = @$case;
	my $check = "SELECT expect('$setting', '$value')";
	is(run_once($node, "SET TRANSACTION $mode; $check"), 'succeeded', "SET TRANSACTION $mode");
	is(run_once($node, "BEGIN $mode; $check; COMMIT"), 'succeeded', "BEGIN $mode");
}
is(run_once($node, q{SET TRANSACTION READ ONLY; INSERT INTO seen VALUES ('')}), 'failed 25006', 'a read-only job cannot write');

sql(
	$node, q{
	CREATE ROLE reader LOGIN;
	GRANT USAGE ON SCHEMA recur TO reader;
	ALTER ROLE reader SET default_transaction_read_only = on;
	ALTER ROLE reader SET default_transaction_isolation = serializable});
my $as_reader = q{SET ROLE reader; SELECT recur.enqueue(max_attempts => 1, command => };
is( outcome(
		$node,
		sql($node, $as_reader . q{$$SELECT expect('transaction_read_only', 'on'), expect('transaction_isolation', 'serializable')$$)})),
	'succeeded',
	'a job whose owner is read-only and serializable by default succeeds');
is(outcome($node, sql($node, $as_reader . q{'SELECT 1/0')})), 'failed 22012', 'and its failure is recorded');

# The schedule's row changes after the job has taken its snapshot.
for my $level ('REPEATABLE READ', 'SERIALIZABLE')
{
	my $gate = close_gate($node);
	my $id = sql(
		$node, qq{
		SELECT FROM recur.schedule('s', '0 0 1 1 *', 'SET TRANSACTION ISOLATION LEVEL $level; $GATE',
		                           starts_at => '2200-01-01', max_attempts => 1);
		SELECT recur.trigger_now('s')});
	wait_at_gate($node);
	my $next = sql($node, q{SELECT recur.pause('s') \gset} . "\nSELECT recur.trigger_now('s')");
	$gate->quit;
	is(outcome($node, $id), 'succeeded', "a $level job succeeds though its schedule has changed");
	is(outcome($node, $next), 'succeeded', 'and passes its turn to a job that its snapshot cannot see');
	sql($node, q{SELECT recur.unschedule('s')});
}

# Each job reads and writes a table of its own. The first three are known to overlap.
my $gate = close_gate($node);
sql($node, "CREATE TABLE own_$_ (n int)") for 0 .. 2;
sql(
	$node, qq{
	SELECT recur.schedule('own ' || n, '0 0 1 1 *', starts_at => '1900-01-01', catch_up => 'backfill',
	                      max_backfill => 1000, max_attempts => 1, command => format(
	    'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
	     INSERT INTO own_%1\$s SELECT count(*) FROM own_%1\$s, recur.current_job(); $GATE', n))
	FROM generate_series(0, 2) n});
wait_at_gate($node, 3);
$gate->quit;
wait_until($node, q{SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs});
is(sql($node, q{SELECT count(*) > 300, string_agg(DISTINCT state, ' ') FROM recur.jobs WHERE schedule_name LIKE 'own %'}),
	't|succeeded', 'hundreds of unrelated serializable jobs run side by side');

# Write skew: each reads what the other writes.
$gate = close_gate($node);
my @skewed = map {
	enqueue(
		$node,
		"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; INSERT INTO seen SELECT count(*) FROM seen; $GATE",
		q{retry_delay => '0.1 seconds'})
} 1 .. 2;
wait_at_gate($node, 2);
$gate->quit;
like(join(', ', sort map { outcome($node, $_) } @skewed), qr/^succeeded, succeeded( 40001)+$/, 'a real conflict is retried');
is(sql($node, 'SELECT * FROM seen ORDER BY 1'), "0\n1", 'and each job has taken effect once');

done_testing();
