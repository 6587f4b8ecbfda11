# A job that waits for a lock is not blamed for it: recur.running, status, health() and the report name the holder.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'max_prepared_transactions = 1');
add_roles($node, qw(app stranger));
sql($node, q{
	CREATE TABLE orders AS SELECT 1 AS n;
	CREATE TABLE stock AS SELECT 1 AS n;
	GRANT ALL ON orders, stock TO app;
	BEGIN; UPDATE stock SET n = 2; PREPARE TRANSACTION 'forgotten'});
my $holder = open_session($node);
my $pid = $holder->query_safe('BEGIN; LOCK orders; SELECT pg_backend_pid()');

sql_as($node, 'app', q{SELECT recur.schedule('count', '* * * * * *', 'SELECT count(*) FROM orders', overlap => 'forbid')});
wait_for_value($node, 'SELECT waiting_for FROM recur.running', "{$pid}", 'recur.running has the holder');
my $job = sql($node, 'SELECT job_id FROM recur.running');
my $one_off = enqueue_as($node, 'app', 'UPDATE stock SET n = 3');
wait_for_value($node, "SELECT waiting_for FROM recur.running WHERE job_id = $one_off", '{0}', 'and a prepared transaction');

my $page = sql($node, 'SELECT recur.report()');
my ($waits) = $page =~ /<section id="waits">(.*?)<\/section>/s;
like($waits, qr/job $job .* a lock on public\.orders.*process $pid \(role \w+, idle in transaction\)/s, 'the report names it at once');
like($waits, qr/job $one_off .* a locked row.*a prepared transaction/s, 'and the other');
unlike($page, qr/No job is blocked/, 'and does not deny it');

wait_until($node, q{SELECT NOT ok FROM recur.health() WHERE name = 'lock_waits'}, 'a long wait fails a check');
like(sql($node, q{SELECT value > 10, detail FROM recur.health() WHERE name = 'lock_waits'}),
	qr/^t\|Job $job has waited .* for a lock on public\.orders, behind process $pid /, 'which names the holder');
like(sql_as($node, 'app', 'SELECT verdict, reason, job_id, error FROM recur.status'),
	qr/^late\|it waits for a lock\|$job\|.*process $pid /, 'so does status, also for the owner');
wait_until($node, q{SELECT max(count) >= 10 FROM recur.skips});
is(sql($node, q{SELECT string_agg(name, ' ') FROM recur.health() WHERE NOT ok}), 'lock_waits', 'the run is not called hung');
is(sql_as($node, 'stranger', q{SELECT ok, value FROM recur.health() WHERE name = 'lock_waits'}), 't|0', 'a stranger sees none of it');

$holder->quit;
sql($node, "ROLLBACK PREPARED 'forgotten'");
wait_until($node, q{SELECT bool_and(ok) AND (SELECT verdict = 'ok' FROM recur.status) FROM recur.health()}, 'all is well once it has gone');

sql($node, 'CREATE TABLE events (id serial PRIMARY KEY)');
my $writer = open_session($node);
$pid = $writer->query_safe('BEGIN; INSERT INTO events DEFAULT VALUES; SELECT pg_backend_pid()');
sql($node, q{SELECT recur.schedule('sum', '0 0 1 1 *', 'SELECT 1', new_rows_of => 'events'), recur.trigger_now('sum')});
wait_until($node, qq{SELECT recur.report() ~ 'for the writers of public\\.events.*Behind <b>process $pid '},
	'the report also names a writer that holds up new rows');
$writer->quit;

enqueue($node, 'SELECT pg_sleep(600)');
enqueue($node, undef, "queue => 'q'");
sql($node, q{SELECT recur.unschedule('count'), recur.claim('q')});
wait_for_value($node, q{SELECT string_agg(coalesce(waiting_for::text, 'null'), ' ' ORDER BY job_id) FROM recur.running},
	'{} null', 'a job that waits for nobody, and an outside worker');

done_testing();
