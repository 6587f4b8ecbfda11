# The example worker listens, extends its lease, reports failures, snoozes, reconnects and stops cleanly.
#
# Packages: python3-psycopg
# Versions: one
use strict;
use warnings FATAL => 'all';

use ExampleWorker;
use IO::Socket::INET;
use RecurTest;
use Test::More;

my $node = start_node('main');
create_shop($node);

sub as_shop { return sql($node, "SET ROLE shop; $_[0]") }

# Waits for a job to end, and gives its state, its attempts and how many receipts its order has.
sub order_outcome
{
	my ($id) = @_;
	wait_until($node, "SELECT finished_at IS NOT NULL FROM recur.jobs WHERE id = $id");
	return as_shop(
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
	my $gate = close_gate($node);
	my $id = as_shop("INSERT INTO gated_orders VALUES ($order); SELECT place_order($order)");
	held_at_gate($node, 1);
	return $id, $gate;
}

# With no polling to speak of, only a notification can wake it.
my @options = ($node->connstr('postgres'), '--poll', 3600, '--lease', 3);
my $worker = start_worker('example', @options);
wait_until_idle();
is(order_outcome(as_shop('SELECT place_order(1)')), 'succeeded|1|1', 'a notification wakes it');

my $id = as_shop('SELECT place_order(-1, max_attempts => 2)');
is(order_outcome($id), 'failed|2|0', 'an SQL error fails each attempt');
like(as_shop("SELECT last_error FROM recur.jobs WHERE id = $id"), qr/receipts_order_id_check/, 'with its text');
$id = as_shop(q{SELECT recur.enqueue(queue => 'receipts', max_attempts => 1)});
is(order_outcome($id), 'failed|1|0', 'so does a Python exception');
like(as_shop("SELECT last_error FROM recur.jobs WHERE id = $id"), qr/KeyError.*order_id/, 'with its text');

($id, my $gate) = place_gated_order(2);
as_shop("SELECT recur.cancel($id)");
$gate->quit;
$worker->wait_for_output(qr/job $id, .*holds no lease/);
is(order_outcome($id), 'cancelled|1|0', 'the work of a job that is cancelled meanwhile rolls back');

($id, $gate) = place_gated_order(3);
$node->stop('immediate');
$gate->{run}->kill_kill;
$node->start;
is(order_outcome($id), 'succeeded|2|1', 'after a crash of the server it reconnects and runs the job again');
wait_until_idle();
is(order_outcome(as_shop('SELECT place_order(4)')), 'succeeded|1|1', 'and listens again');

($id, $gate) = place_gated_order(5);
my $next = as_shop('SELECT place_order(6)');
$worker->signal('TERM');
$worker->wait_for_output(qr/stopping/);
wait_until($node, "SELECT now() > started_at + interval '3.5 seconds' FROM recur.jobs WHERE id = $id");
$gate->quit;
is(order_outcome($id), 'succeeded|1|1', 'told to stop, it finishes a job that outlasts the first lease');
is($worker->stop, 0, 'and exits');
is(as_shop("SELECT attempt FROM recur.jobs WHERE id = $next"), 0, 'without claiming another');

$worker = start_worker('example_polling', @options, '--no-listen', '--poll', 0.1, '--batch', 10);
is(order_outcome($next), 'succeeded|1|1', 'a new worker takes what was waiting');
is(order_outcome(as_shop('SELECT place_order(7)')), 'succeeded|1|1', 'polling works without LISTEN');
my @batch = split /\n/, as_shop(q{SELECT place_order(n, 1) FROM unnest('{8,-8,9}'::int[]) n});
is_deeply([ map { order_outcome($_) } @batch ], [ 'succeeded|1|1', 'failed|1|0', 'succeeded|1|1' ],
	'a job that fails does not take its batch with it');
is($worker->stop('INT'), 0, 'Ctrl-C stops an idle worker');

# This process plays the web service.
my $service = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 5, Timeout => 60) or die "cannot listen: $!";
local $ENV{no_proxy} = '127.0.0.1';
$worker = start_worker('example_posting', @options, '--lease', 60, '--url', 'http://127.0.0.1:' . $service->sockport);

# Answers one request, after running $meanwhile, and returns it.
sub answer
{
	my ($response, $meanwhile) = @_;
	my $client = $service->accept or die "no request came:\n", $worker->output;
	my $request = '';
	sysread($client, $request, 4096, length $request) or die 'half a request' until $request =~ /\}$/;
	as_shop($meanwhile) if $meanwhile;
	print $client "HTTP/1.0 $response\r\n\r\n";
	return $request;
}

$id = as_shop('SELECT place_order(10, max_attempts => 1)');
answer("429 Too Many Requests\r\nRetry-After: 1");
like(answer('200 OK'), qr/^Idempotency-Key: $id\r.*\{"order_id": 10\}/ms, 'it posts again after an HTTP 429');
is(order_outcome($id), 'succeeded|2|1', 'which uses up no attempt');
is(as_shop("SELECT run_at >= scheduled_for + interval '1 second', last_error FROM recur.jobs WHERE id = $id"),
	't|', 'waits as long as it was asked to, and records no error');

$id = as_shop('SELECT place_order(11)');
answer('429 Too Many Requests');
wait_until($node, "SELECT run_at >= scheduled_for + interval '1 minute' FROM recur.jobs WHERE id = $id",
	'with no Retry-After it waits a minute');

$id = as_shop('SELECT place_order(12)');
answer('429 Too Many Requests', "SELECT recur.cancel($id)");
$worker->wait_for_output(qr/job $id, .*holds no lease/);
is(order_outcome($id), 'cancelled|1|0', 'a snooze does not bring back a job that was cancelled');

$id = as_shop('SELECT place_order(13, max_attempts => 1)');
answer('500 Internal Server Error');
is(order_outcome($id), 'failed|1|0', 'any other HTTP error fails the attempt');

$id = as_shop('SELECT place_order(14, max_attempts => 1)');
answer("302 Found\r\nLocation: /login");
is(order_outcome($id), 'failed|1|0', 'so does a redirect, which would lose the payload');
like(as_shop("SELECT last_error FROM recur.jobs WHERE id = $id"), qr/302/, 'and is not followed');
$worker->stop;

# What a failover leaves behind the old address: a server that takes connections, but no writes.
$worker = start_worker('example_failover', @options, '--poll', 0.1);
wait_until_idle();
sql($node, 'ALTER SYSTEM SET default_transaction_read_only = on; SELECT pg_reload_conf()');
$worker->wait_for_output(qr/reconnecting: .*read-only/);
sql($node, 'ALTER SYSTEM RESET default_transaction_read_only; SELECT pg_reload_conf()');
wait_for_value($node, 'SHOW default_transaction_read_only', 'off');
is(order_outcome(as_shop('SELECT place_order(15)')), 'succeeded|1|1', 'on a read-only server it reconnects until it can write');
$worker->stop;

done_testing();
