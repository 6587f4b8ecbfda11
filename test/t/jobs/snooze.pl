# snooze and give_up inside a job.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, qw(alice eve));
sql(
	$node, q{
	CREATE TABLE junk AS SELECT generate_series(1, 100) AS n;
	CREATE TABLE slices (attempt integer, deleted integer);
	CREATE FUNCTION attempt() RETURNS integer RETURN (recur.current_job()).attempt;
	CREATE FUNCTION snooze_as_eve() RETURNS boolean SECURITY DEFINER RETURN recur.snooze('0');
	ALTER FUNCTION snooze_as_eve OWNER TO eve});

sub block { return "DO \$\$ BEGIN $_[0] END \$\$" }

# A job's outcome, and how many attempts it has had.
sub attempts
{
	my ($command, @arguments) = @_;
	my $id = enqueue($node, $command, @arguments);
	return outcome($node, $id) . ' after ' . sql($node, "SELECT attempt FROM recur.jobs WHERE id = $id");
}

# The server crashes in the middle of the fourth slice.
my $gate = close_gate($node);
my $id = enqueue(
	$node, qq{
	WITH gone AS (DELETE FROM junk WHERE n IN (SELECT n FROM junk LIMIT 10) RETURNING 1)
	INSERT INTO slices SELECT attempt(), count(*) FROM gone;
	SELECT recur.snooze('10 ms') WHERE EXISTS (SELECT FROM junk);
	$GATE WHERE attempt() = 4}, q{max_attempts => 2, retry_delay => '0'});
wait_at_gate($node);
$node->stop('immediate');
$gate->{run}->kill_kill;
$node->start;
like(outcome($node, $id), qr/^succeeded \w{5}$/, 'a purge in slices gets through a crash, which is its only error');
is(sql($node, q{SELECT string_agg(attempt::text, ' ' ORDER BY attempt), sum(deleted) FROM slices}),
	'1 2 3 5 6 7 8 9 10 11|100', 'each slice happens once');
is(sql($node, "SELECT max_attempts FROM recur.jobs WHERE id = $id"), 11, 'max_attempts rises with each snooze');

my $once = q{SELECT recur.snooze('0') WHERE attempt() = 1};
(my $perform = $once) =~ s/SELECT/PERFORM/;
for (
	[ 'with a single attempt',  $once,                                                       'succeeded after 2' ],
	[ 'the last call counts',   "SELECT recur.snooze('1 day') WHERE attempt() = 1; $once",   'succeeded after 2' ],
	[ 'a released savepoint',   "BEGIN; SAVEPOINT s; $once; RELEASE s; COMMIT",              'succeeded after 2' ],
	[ 'an open savepoint',      "BEGIN; SAVEPOINT s; $once; COMMIT",                         'succeeded after 2' ],
	[ 'a savepoint rolled back', "BEGIN; SAVEPOINT s; $once; ROLLBACK TO s; COMMIT",         'succeeded after 1' ],
	[   'a rollback brings back the earlier call',
		"BEGIN; $once; SAVEPOINT s; SELECT recur.snooze('1 day'); ROLLBACK TO s; COMMIT", 'succeeded after 2'
	],
	[ 'a caught error',         block("$perform; RAISE 'no'; EXCEPTION WHEN OTHERS THEN NULL;"), 'succeeded after 1' ],
	[ 'a COMMIT of its own',    block("$perform; COMMIT; PERFORM 1;"),                       'succeeded after 2' ],
	[ 'a ROLLBACK of its own',  block("$perform; ROLLBACK; PERFORM 1;"),                     'succeeded after 1' ],
	[ 'a read-only transaction', "SET TRANSACTION READ ONLY; $once",                         'succeeded after 2' ],
	[ 'an error afterwards',    "$once; SELECT 1/0",                                         'failed 22012 after 1' ])
{
	my ($name, $command, $expected) = @$_;
	is(attempts($command, 'max_attempts => 1'), $expected, "snooze: $name");
}
is(run_as($node, 'alice', 'SELECT snooze_as_eve()'), "failed: recur.snooze() needs the privileges of the job's owner",
	"another role's function cannot snooze the job");

$id = enqueue($node, q{SELECT recur.snooze('0'); SELECT 1 / (4 - attempt())}, q{retry_delay => '10 minutes'});
wait_for_value(
	$node, "SELECT attempt, run_at - failed_at FROM recur.jobs JOIN recur.job_errors USING (attempt) WHERE id = $id AND job_id = id",
	'4|00:10:00', 'snoozes do not lengthen the back-off');

sql(
	$node, q{CREATE TABLE turns (n serial, year numeric);
	SELECT recur.schedule('s', '0 0 1 1 *', $$
		INSERT INTO turns (year) SELECT extract(year FROM scheduled_for) FROM recur.current_job();
		SELECT recur.snooze('50 ms') WHERE attempt() < 3$$,
		starts_at => date_trunc('year', now()) - interval '1 year', catch_up => 'backfill', max_attempts => 1)});
wait_for_value($node, q{SELECT string_agg((year - extract(year FROM now()))::text, ' ' ORDER BY n) FROM turns},
	'-1 -1 -1 0 0 0', "a snoozing job keeps its schedule's turn");

sql($node, q{SELECT recur.set_limit('l', 1)});
$id = enqueue($node, q{SELECT recur.snooze('1 day')}, q{limit_name => 'l'});
is(run_once($node, 'SELECT 1', q{limit_name => 'l'}), 'succeeded', "but not its limit's place");
sql($node, "SELECT recur.cancel($id)");
is(outcome($node, $id), 'cancelled', 'it can be cancelled while it sleeps');

$id = enqueue($node, q{INSERT INTO junk VALUES (1); SELECT recur.give_up('100% hopeless')}, q{retry_delay => '0'});
is(outcome_of($node, $id), 'failed: 100% hopeless', 'give_up fails the job with its words');
is(sql($node, "SELECT attempt, (SELECT count(*) FROM junk) FROM recur.jobs WHERE id = $id"), '1|0',
	'at once, and its work rolls back');
my $give_up = q{PERFORM recur.give_up('no');};
for (
	[ 'caught',           "$give_up EXCEPTION WHEN OTHERS THEN NULL;",        'succeeded after 1' ],
	[ 'raised again',     "$give_up EXCEPTION WHEN OTHERS THEN RAISE;",       'failed P0001 after 1' ],
	[ 'another error',    "$give_up EXCEPTION WHEN OTHERS THEN RAISE 'no';",  'failed P0001 P0001 after 2' ],
	[ 'after a snooze',   "PERFORM recur.snooze('0'); $give_up",              'failed P0001 after 1' ])
{
	my ($name, $body, $expected) = @$_;
	is(attempts(block($body), q{max_attempts => 2, retry_delay => '0'}), $expected, "give_up: $name");
}

done_testing();
