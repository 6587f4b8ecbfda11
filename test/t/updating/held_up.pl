# Calls wait for the update, and are told what holds it up. One that fails or is killed is made again.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use RecurUpdate;
use Test::More;

my $node = start_node('main', conf => [ 'max_prepared_transactions = 5', 'max_worker_processes = 16' ]);
my $previous = $RELEASES[-1];

# Sends statements in a new session, and returns something that waits for what they print.
sub begin_call
{
	my ($db, $statements) = @_;
	my $session = open_session($node, db => $db);
	$session->query_until(qr/sent/, "\\set VERBOSITY verbose\n\\echo sent\n$statements;\n\\echo done\n");
	return sub {
		my $output = $session->query_until(qr/done\n/, '') =~ s/\s*done\n$//r;
		$session->quit;
		return $output . $session->{stderr};
	};
}

sub wait_for_waiters
{
	my ($db, $count) = @_;
	return wait_for_value(
		$node, qq{
		SELECT count(*) FROM pg_stat_activity
		WHERE datname = '$db' AND backend_type = 'client backend' AND wait_event_type IN ('Extension', 'Lock')}, $count);
}

# An event trigger, so that something can happen once the update has changed recur.jobs.
sub in_mid_update
{
	my ($db, $action) = @_;
	sql($node, qq{
		CREATE FUNCTION interfere() RETURNS event_trigger LANGUAGE plpgsql AS \$\$
		BEGIN
			IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'recur.jobs'::regclass AND attname = 'day') THEN
				$action;
			END IF;
		END \$\$;
		CREATE EVENT TRIGGER interfere ON ddl_command_end EXECUTE FUNCTION interfere()},
		db => $db);
	return;
}

my $add_job = q{INSERT INTO recur.jobs (owner, command) VALUES (current_user::text::recur.role, 'CREATE TABLE public.ran ()')};

# The waits of ten seconds run side by side.
my %refusals;
for my $version (@RELEASES)
{
	my $db = 'prepared_' . $version =~ tr/./_/r;
	create_outdated($node, $db, $version);
	sql($node, "BEGIN; $add_job; PREPARE TRANSACTION 'order $version'", db => $db);
	switch_workers($node, $db, 'on');
	wait_for_log($node, qr/WARNING: +the update .* "$db" is held up by prepared transaction 'order \Q$version'/);
	my $named = qr/ERROR: +55000: the update .*held up by prepared transaction 'order \Q$version'/;
	$refusals{"$version: a call names the prepared transaction"} = [ begin_call($db, q{SELECT recur.enqueue('SELECT 1')}), $named ];
	$refusals{"$version: so does an update by hand"} = [ begin_call($db, 'ALTER EXTENSION pg_recur UPDATE'), $named ];
	is(sql($node, q{SET statement_timeout = '5s'; SELECT recur.cron_next('0 0 * * *', '2030-01-01')}, db => $db),
		'2030-01-02 00:00:00+00', "$version: the cron functions work meanwhile");
}
like(error_as($node, undef, q{SET lock_timeout = '1ms'; ALTER EXTENSION pg_recur UPDATE}, db => 'prepared_0_2_0'),
	qr/held up by prepared transaction/, 'lock_timeout ends an update by hand sooner');

create_outdated($node, 'failing', $previous);
in_mid_update('failing', q{RAISE 'no DDL on Fridays'});
switch_workers($node, 'failing', 'on');
wait_for_log($node, qr/WARNING: +the update .* "failing" has failed: no DDL on Fridays/);
$refusals{'a call gives the reason of a failure'} =
  [ begin_call('failing', q{SELECT recur.enqueue('SELECT 1')}), qr/ERROR: +55000: .*has failed: no DDL on Fridays/ ];

# A transaction that is in the way does not wait for itself.
create_outdated($node, 'open', $previous);
add_old_schedule($node, 'open', 'old');
my $reader = open_session($node, db => 'open');
my $reader_pid = $reader->query_safe('SELECT pg_backend_pid()');
$reader->query_safe('BEGIN; SELECT FROM recur.jobs; SAVEPOINT here');
switch_workers($node, 'open', 'on');
wait_for_log($node, qr/"open" is held up by process $reader_pid\b/);
$reader->query(q{SET LOCAL recur.enabled = on; SET LOCAL statement_timeout = '5s'; SELECT recur.enqueue('SELECT 1')});
like($reader->{stderr}, qr/held up by process $reader_pid\b/, 'a transaction that holds the update up is told so at once');

my @waiting = map { begin_call('open', $_) } q{SELECT recur.enqueue(queue => 'mail') > 0},
  q{SELECT recur.schedule(name, '0 0 1 1 *', 'SELECT 1') > 0 FROM unnest('{a, b}'::text[]) name},
  q{SELECT count(*) >= 0 FROM recur.claim('mail')},
  q{SET search_path = recur; SELECT schedule('c', '0 0 1 1 *', 'SELECT 1') > 0},
  q{SET search_path = recur; SELECT count(*) FROM alter_schedule('old', max_attempts => 2)};
wait_for_waiters('open', 5);
$reader->quit;
is(join(' ', map { $_->() } @waiting), "t t\nt t t 1", 'calls that were waiting go on when the way is free');

like($refusals{$_}[0]->(), $refusals{$_}[1], $_) for sort keys %refusals;
is(scalar(() = slurp_file($node->logfile) =~ /"failing" has failed/g), 1, 'a failure that repeats is logged once');

sql($node, 'DROP EVENT TRIGGER interfere', db => 'failing');
wait_for_update($node, 'failing', 'a failed update is tried again');
for my $version (@RELEASES)
{
	my $db = 'prepared_' . $version =~ tr/./_/r;
	sql($node, "COMMIT PREPARED 'order $version'; SELECT recur.enqueue('SELECT 1')", db => $db);
	is(outcome($node, 1, db => $db), 'succeeded', "$version: once that has committed, a call works and its job runs");
}

create_outdated($node, 'slow', $previous);
sql($node, $add_job, db => 'slow');
in_mid_update('slow', q{WHILE EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 1) LOOP PERFORM pg_sleep(0.02); END LOOP});

sub wait_for_mid_update
{
	return poll(sub { sql($node, q{SELECT pid FROM pg_stat_activity WHERE datname = 'slow' AND wait_event = 'PgSleep'}) })
	  // die 'the update has not begun';
}

my $gate = close_gate($node);
switch_workers($node, 'slow', 'on');
my $position = log_position($node);
kill 'KILL', wait_for_mid_update();
wait_for_log($node, qr/ready to accept connections/, $position);
eval { $gate->quit };
wait_for_update($node, 'slow', 'an update that was killed is made after the recovery');
is(outcome($node, 1, db => 'slow'), 'succeeded', 'and nothing is lost');
is_like_fresh_install($node, 'slow', 'postgres', 'after the crash');

switch_workers($node, 'slow', 'off');
sql($node, "DROP EVENT TRIGGER interfere; DROP EXTENSION pg_recur; CREATE EXTENSION pg_recur VERSION '$previous'", db => 'slow');
sql($node, 'CREATE EVENT TRIGGER interfere ON ddl_command_end EXECUTE FUNCTION interfere()', db => 'slow');
$gate = close_gate($node);
switch_workers($node, 'slow', 'on');
wait_for_mid_update();

# These would fail if they waited only once they had been parsed.
@waiting = map { begin_call('slow', $_) } 'SELECT count(recur.cancel(id)), count(day) FROM recur.jobs',
  q{SELECT recur.schedule('a', '0 0 1 1 *', 'SELECT 1') < recur.schedule('b', '0 0 1 1 *', 'SELECT 1', after => '{a}')},
  'SELECT count(*) > 0 FROM recur.health()', 'SET client_min_messages = warning; ALTER EXTENSION pg_recur UPDATE';
wait_for_waiters('slow', 4);
$gate->quit;
is(join(' ', map { $_->() } @waiting), '0|0 t t ', 'statements that arrive during the update see its result');

$node->stop;
done_testing();
