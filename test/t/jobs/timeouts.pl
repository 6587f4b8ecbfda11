# timeout ends an attempt, whatever the job does about it.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql(
	$node, q{
	CREATE TABLE t (n int);
	CREATE TABLE slow_commit (n int);
	CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(1000); RETURN NULL; END $$;
	CREATE CONSTRAINT TRIGGER hang AFTER INSERT ON slow_commit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hang()});

my $swallow = 'BEGIN PERFORM pg_sleep(1000); EXCEPTION WHEN query_canceled THEN NULL; END';
my %jobs = (
	'sleeps' => 'SELECT pg_sleep(1000)',
	'turns statement_timeout off' => 'SET statement_timeout = 0; SELECT pg_sleep(1000)',
	'has many short statements' => 'SELECT pg_sleep(0.1);' x 2000,
	'hangs in a deferred trigger' => 'INSERT INTO slow_commit VALUES (1)',
	'hangs while a cursor is saved' => 'DECLARE c CURSOR WITH HOLD FOR SELECT pg_sleep(1000)',
	'catches the cancel and returns' => "DO \$\$ $swallow \$\$",
	'catches the cancel for ever' => "DO \$\$ BEGIN LOOP $swallow; END LOOP; END \$\$");
my %ids = map {
	$_ => enqueue($node, "INSERT INTO t VALUES (1); $jobs{$_}", q{timeout => '0.5 seconds', max_attempts => 1})
} sort keys %jobs;
is(outcome($node, $ids{$_}), 'failed 57014', "a job that $_ times out") for sort keys %ids;
is(sql($node, 'SELECT count(*) FROM t'), 0, 'none of them has taken effect');
is( sql($node, q{SELECT bool_and(last_error ~ 'timeout'), min(finished_at - started_at) >= '0.5 seconds' FROM recur.jobs}),
	't|t', 'each had its time, and its error names the cause');

is(run_once($node, 'DO $$ BEGIN LOOP PERFORM pg_sleep(0.05); COMMIT; END LOOP; END $$', q{timeout => '0.3 seconds'}),
	'failed 57014', 'a commit does not start the time anew');

my $id = enqueue($node, 'SELECT pg_sleep(1000)', q{timeout => '0.3 seconds', retry_delay => '0'});
is(outcome($node, $id), 'failed 57014 57014 57014', 'an attempt that times out is retried');
is(sql($node, "SELECT finished_at - started_at >= timeout FROM recur.jobs WHERE id = $id"),
	't', 'each attempt has the whole timeout');

is(run_once($node, 'SELECT 1', q{run_at => now() - interval '1 day', timeout => '1 hour'}),
	'succeeded', 'time spent waiting to start does not count');
is(run_once($node, q{SET statement_timeout = '0.1s'; SELECT pg_sleep(1000)}), 'failed 57014', 'statement_timeout works');

$node->append_conf('postgresql.conf', 'recur.max_executors = 1');
$node->restart;
enqueue($node, 'SELECT 1', q{timeout => '1 second'});
is(run_once($node, 'SELECT pg_sleep(1.5)'), 'succeeded', 'a timeout does not reach the next job');

done_testing();
