# A statement that began before the update still expects the columns that recur.jobs had then.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', extension => 0);
sql($node, q{CREATE EXTENSION pg_recur VERSION '0.1.0'; CREATE TABLE seen (id bigint)});
my $gate = close_gate($node);
my $id = sql(
	$node, qq{
	SELECT recur.enqueue(\$\$
		WITH gate AS MATERIALIZED ($GATE)
		INSERT INTO seen SELECT (SELECT id FROM recur.current_job()) FROM gate\$\$, max_attempts => 1)});
wait_at_gate($node);
sql($node, 'ALTER EXTENSION pg_recur UPDATE');
$gate->quit;
is(outcome_of($node, $id), 'succeeded', 'the job succeeds');
is(sql($node, 'TABLE seen'), $id, 'and has seen its own row');

$node->stop;
done_testing();
