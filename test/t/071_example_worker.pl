# The example worker listens, extends its lease, reports failures, reconnects and stops cleanly.
#
# Packages: python3-psycopg
use strict;
use warnings FATAL => 'all';

use ExampleWorker;
use RecurTest;
use Test::More;

my $node = start_node('main');
create_shop($node);

sub sql { return $node->safe_psql('postgres', "SET ROLE shop; $_[0]") }

# Waits for a job to end, and gives its state, its attempts and how many receipts its order has.
sub outcome
{
	my ($id) = @_;
	wait_until($node, "SELECT finished_at IS NOT NULL FROM recur.jobs WHERE id = $id");
	return sql(
		qq{SELECT state, attempt, (SELECT count(*) FROM receipts WHERE to_jsonb(order_id) = payload['order_id'])
		FROM recur.jobs WHERE id = $id});
}

sub wait_until_idle
{
	return wait_for_value(
		$node, q{SELECT count(*) FROM pg_stat_activity
		WHERE usename = 'shop' AND state = 'idle' AND query ~ 'LISTEN|recur.claim'}, 2);
}

sub place_gated_order
{
	my ($order) = @_;
	my $gate = shut_gate($node);
	my $id = sql("INSERT INTO gated_orders VALUES ($order); SELECT place_order($order)");
	held_at_gate($node, 1);
	return $id, $gate;
}

# With no polling to speak of, only a notification can wake it.
my @options = ($node->connstr('postgres'), '--poll', 3600, '--lease', 3);
my $worker = start_worker('example', @options);
wait_until_idle();
is(outcome(sql('SELECT place_order(1)')), 'succeeded|1|1', 'a notification wakes it');

my $id = sql('SELECT place_order(-1, max_attempts => 2)');
is(outcome($id), 'failed|2|0', 'an SQL error fails each attempt');
like(sql("SELECT last_error FROM recur.jobs WHERE id = $id"), qr/receipts_order_id_check/, 'with its text');
$id = sql(q{SELECT recur.enqueue(queue => 'receipts', max_attempts => 1)});
is(outcome($id), 'failed|1|0', 'so does a Python exception');
like(sql("SELECT last_error FROM recur.jobs WHERE id = $id"), qr/KeyError.*order_id/, 'with its text');

($id, my $gate) = place_gated_order(2);
sql("SELECT recur.cancel($id)");
$gate->quit;
$worker->wait_for_output(qr/job $id, .*holds no lease/);
is(outcome($id), 'cancelled|1|0', 'the work of a job that is cancelled meanwhile rolls back');

($id, $gate) = place_gated_order(3);
$node->stop('immediate');
$gate->{run}->kill_kill;
$node->start;
is(outcome($id), 'succeeded|2|1', 'after a crash of the server it reconnects and runs the job again');
wait_until_idle();
is(outcome(sql('SELECT place_order(4)')), 'succeeded|1|1', 'and listens again');

($id, $gate) = place_gated_order(5);
my $next = sql('SELECT place_order(6)');
$worker->signal('TERM');
$worker->wait_for_output(qr/stopping/);
wait_until($node, "SELECT now() > started_at + interval '3.5 seconds' FROM recur.jobs WHERE id = $id");
$gate->quit;
is(outcome($id), 'succeeded|1|1', 'told to stop, it finishes a job that outlasts the first lease');
is($worker->stop, 0, 'and exits');
is(sql("SELECT attempt FROM recur.jobs WHERE id = $next"), 0, 'without claiming another');

$worker = start_worker('example_polling', @options, '--no-listen', '--poll', 0.1, '--batch', 10);
is(outcome($next), 'succeeded|1|1', 'a new worker takes what was waiting');
is(outcome(sql('SELECT place_order(7)')), 'succeeded|1|1', 'polling works without LISTEN');
my @batch = split /\n/, sql(q{SELECT place_order(n, 1) FROM unnest('{8,-8,9}'::int[]) n});
is_deeply([ map { outcome($_) } @batch ], [ 'succeeded|1|1', 'failed|1|0', 'succeeded|1|1' ],
	'a job that fails does not take its batch with it');
is($worker->stop('INT'), 0, 'Ctrl-C stops an idle worker');

done_testing();
