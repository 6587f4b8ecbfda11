# cancel interrupts a running job at commit, and no later attempt starts.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql($node, 'CREATE TABLE t (n int)');

sub start_at_gate
{
	my $id = enqueue($node, shift // "INSERT INTO t VALUES (1); $GATE", q{retry_delay => '0'});
	wait_at_gate($node);
	return $id;
}

sub stored { return sql($node, 'WITH gone AS (DELETE FROM t RETURNING n) SELECT count(*) FROM gone') }

my $gate = close_gate($node);
my $id = start_at_gate();
is(sql($node, "SELECT recur.cancel($id)"), 't', 'a running job can be cancelled');
is(outcome($node, $id), 'cancelled 57014', 'it is interrupted, and not retried');
is(stored(), 0, 'its work is rolled back');

sql($node, "SELECT recur.retry($id)");
wait_at_gate($node);
$gate->quit;
is(outcome($node, $id), 'succeeded 57014', 'the cancel does not reach a retry');
is(stored(), 1, 'which takes effect once');

$gate = close_gate($node);
$id = start_at_gate();
sql($node, "BEGIN; SELECT recur.cancel($id); ROLLBACK");
sql($node, "BEGIN; SAVEPOINT s; SELECT recur.cancel($id); ROLLBACK TO s; COMMIT");
run_once($node, 'SELECT 1');
$gate->quit;
is(outcome($node, $id), 'succeeded', 'a cancel that is rolled back does nothing');
stored();

$gate = close_gate($node);
$id = start_at_gate();
my $canceller = open_session($node);
is($canceller->query_safe("BEGIN; SELECT recur.cancel($id)"), 't', 'a cancel is asked for');
$gate->quit;
is(outcome($node, $id), 'succeeded', 'the job commits first, without waiting for it');
$canceller->query_safe('COMMIT');
run_once($node, 'SELECT 1');
is(outcome($node, $id) . ' ' . stored(), 'succeeded 1', 'and stays succeeded');

$gate = close_gate($node);
$id = enqueue($node, "$GATE; SELECT 1/0", q{retry_delay => '1 day'});
wait_at_gate($node);
$canceller->query_safe("BEGIN; SELECT recur.cancel($id)");
$gate->quit;
wait_for_value($node, "SELECT state FROM recur.jobs WHERE id = $id", 'pending');
$canceller->query_safe('COMMIT');
$canceller->quit;
is(outcome($node, $id), 'cancelled 22012', 'a job that fails before the cancel commits gets no later attempt');

$gate = close_gate($node);
my $swallow = 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); EXCEPTION WHEN query_canceled THEN NULL; END';
for my $case (
	[ 'a REPEATABLE READ job', "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; INSERT INTO t VALUES (1); $GATE" ],
	[ 'a job that catches the cancel and returns', "INSERT INTO t VALUES (1); DO \$\$ $swallow \$\$" ],
	[ 'a job that catches it for ever', "INSERT INTO t VALUES (1); DO \$\$ BEGIN LOOP $swallow; END LOOP; END \$\$" ])
{
	$id = start_at_gate($case->[1]);
	sql($node, "SELECT recur.cancel($id)");
	is(outcome($node, $id) . ' ' . stored(), 'cancelled 57014 0', "$case->[0] is cancelled, with no effect");
}

$id = start_at_gate();
sql($node, q{SELECT pg_cancel_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted});
wait_for_value($node, "SELECT attempt FROM recur.jobs WHERE id = $id", 2);
$gate->quit;
is(outcome($node, $id) . ' ' . stored(), 'succeeded 57014 1', 'pg_cancel_backend ends only the attempt');

done_testing();
