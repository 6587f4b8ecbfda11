# on_duplicate with real executors: no change goes without a job that starts after it.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql(
	$node, qq{
	CREATE TABLE events (n integer);
	CREATE TABLE seen (count bigint);
	CREATE FUNCTION change(policy text, run_at timestamptz = NULL) RETURNS bigint BEGIN ATOMIC
		INSERT INTO events VALUES (1);
		SELECT recur.enqueue('INSERT INTO seen SELECT count(*) FROM events; $GATE', run_at,
			unique_key => 'totals', on_duplicate => policy);
	END});

# Once all jobs have ended: how many changes the last one missed, and how many jobs there were.
sub missed_and_jobs
{
	wait_until($node, q{SELECT bool_and(state = 'succeeded') FROM recur.jobs}, timeout => 40);
	return sql($node, q{SELECT (SELECT count(*) FROM events) - max(count), count(*) FROM seen;
		DELETE FROM events; DELETE FROM seen; DELETE FROM recur.jobs});
}

for ([ keep => '2|1' ], [ follow => '0|2' ], [ replace => '0|2' ])
{
	my ($policy, $expected) = @$_;
	my $gate = close_gate($node);
	sql($node, "SELECT change('$policy')");
	wait_at_gate($node);
	sql($node, "SELECT change('$policy'); SELECT change('$policy')");
	$gate->quit;
	is(missed_and_jobs(), $expected, "$policy: changes while the job runs");
}

# The pending job waits for a limit, which is lifted while the caller's transaction is open.
my $caller = open_session($node);
for ([ keep => '1|1' ], [ follow => '0|1' ])
{
	my ($policy, $expected) = @$_;
	sql($node, q{SELECT recur.set_limit('l', 0);
		SELECT recur.enqueue('INSERT INTO seen SELECT count(*) FROM events', unique_key => 'totals', limit_name => 'l')});
	$caller->query_safe("BEGIN; SELECT change('$policy')");
	sql($node, q{SELECT recur.set_limit('l')});
	run_once($node, 'SELECT 1');
	wait_until($node, 'SELECT count(*) = 1 FROM seen') if $policy eq 'keep';
	$caller->query_safe('COMMIT');
	is(missed_and_jobs(), $expected, "$policy: the job is free to start before the caller commits");
}

$caller->query_safe(q{SELECT change('follow', now() + interval '0.5 seconds'); BEGIN; SELECT change('follow')});
wait_until($node, 'SELECT bool_and(run_at < now()) FROM recur.jobs');
run_once($node, 'SELECT 1');
$caller->query_safe('COMMIT');
like(missed_and_jobs(), qr/^0\|/, 'follow: the job comes due before the caller commits');
$caller->quit;

sql(
	$node, q{CREATE PROCEDURE chain(policy text) LANGUAGE sql AS $$
		INSERT INTO seen VALUES (0);
		SELECT recur.enqueue(format('CALL chain(%L)', policy), unique_key => 'chain', on_duplicate => policy)
		WHERE (SELECT count(*) FROM seen) < 5 $$});
my $id = enqueue($node, q{CALL chain('keep')}, q{unique_key => 'chain'});
outcome($node, $id);
ok(wait_for_log($node, qr/WARNING:  nothing was enqueued.*\n.*HINT: .*'follow'/), 'keep: a job that meets itself is warned');
is(missed_and_jobs(), '0|1', 'and has no successor');
enqueue($node, q{CALL chain('follow')}, q{unique_key => 'chain'});
is(missed_and_jobs(), '0|5', 'follow: a job enqueues its successor under its own key');

sql($node, q{SELECT change('replace', now() + interval '1 hour') FROM generate_series(1, 5); SELECT change('replace')});
is(missed_and_jobs(), '0|1', 'replace: one job runs, at the time of the last call');

for my $policy (qw(follow replace))
{
	my @callers = map { open_session($node) } 1 .. 3;
	$_->query_until(qr/sent/, qq{\\echo sent
		DO \$\$ BEGIN FOR n IN 1..100 LOOP PERFORM change('$policy'), pg_sleep(random() / 500); COMMIT; END LOOP; END \$\$;
		}) for @callers;
	$_->query_safe('SELECT 1'), $_->quit for @callers;
	wait_until($node, q{SELECT bool_and(state = 'succeeded') FROM recur.jobs}, timeout => 40);
	is( sql($node, q{SELECT count(*) FROM (SELECT started_at < lag(finished_at) OVER (ORDER BY started_at) AS overlaps
			FROM recur.jobs) j WHERE j.overlaps}),
		0, "$policy: under a stream of callers, one job runs at a time");
	like(missed_and_jobs(), qr/^0\|/, 'and the last sees every change');
}

done_testing();
