# A job's time limits do not count the waits that are not its own.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', init => { allows_streaming => 1 }, conf => 'max_worker_processes = 16');
sql($node, 'CREATE TABLE t (n int)');

sub waiting
{
	my ($event, $for) = @_;
	return qq{
		SELECT count(*) FROM pg_stat_activity
		WHERE backend_type = 'pg_recur executor' AND wait_event = '$event' AND now() - query_start > '$for'};
}

sub name_standby
{
	my ($name) = @_;
	sql($node, "ALTER SYSTEM SET synchronous_standby_names = '$name'; SELECT pg_reload_conf()");
	return;
}

# The jobs come to the mark while recur.jobs is locked, and stay there for longer than their limits.
my @limits = ('lock_timeout', 'statement_timeout', $node->pg_version >= 17 ? 'transaction_timeout' : ());
my $gate = close_gate($node);
my %ids = map { $_ => enqueue($node, "$GATE; SET $_ = '1s'; INSERT INTO t VALUES (1)", 'max_attempts => 1') } @limits;
wait_at_gate($node, scalar @limits);
my $dba = open_session($node);
$ids{timeout} = enqueue($node, $GATE, q{timeout => '2 seconds', max_attempts => 1});
wait_at_gate($node, scalar keys %ids);
$dba->query_safe('BEGIN; LOCK recur.jobs IN SHARE MODE');
$gate->quit;
wait_for_value($node, waiting('relation', '2.5 seconds'), scalar keys %ids, timeout => 20);
$dba->query_safe('COMMIT');
is(outcome($node, $ids{$_}), 'succeeded', "$_ does not fail a job that waits to be marked") for sort keys %ids;

# An executor is told to go while it could not record why.
$gate = close_gate($node);
my $id = enqueue($node, $GATE, 'max_attempts => 1');
wait_at_gate($node);
$dba->query_safe('BEGIN; LOCK recur.jobs IN SHARE MODE');
is(sql($node, q{SELECT pg_terminate_backend(pid, 15000) FROM pg_stat_activity WHERE wait_event = 'advisory'}),
	't', 'an executor can be terminated while recur.jobs is locked');
$dba->query_safe('COMMIT');
$dba->quit;
$gate->quit;
like(outcome($node, $id), qr/^failed/, 'and its job is found lost');

# Past the timeout, and past the two seconds after which a job that ignores it is ended.
sql($node, 'TRUNCATE t');
name_standby('away');
wait_for_value($node, 'SHOW synchronous_standby_names', 'away');
my ($inner, $last) = split /\n/, sql(
	$node, q{
	SET synchronous_commit = local;
	SELECT recur.enqueue(command, timeout => '1 second', max_attempts => 1, run_at => now() + '0.3 seconds')
	FROM unnest(ARRAY['DO $$ BEGIN INSERT INTO t VALUES (1); COMMIT; PERFORM pg_sleep(1000); END $$',
	                  'INSERT INTO t VALUES (2)']) AS command});
wait_for_value($node, waiting('SyncRep', '3.5 seconds'), 2, 'jobs wait for the standby beyond their timeout', timeout => 20);
is(sql($node, "SELECT state, (SELECT count(*) FROM t) FROM recur.jobs WHERE id = $last"), 'running|0', 'and nothing shows meanwhile');
name_standby('');
is(outcome($node, $last), 'succeeded', 'then the one that was done has succeeded');
is(outcome($node, $inner), 'failed 57014', 'and the one that had more to do has timed out');
unlike(slurp_file($node->logfile), qr/canceling (the )?wait for synchronous replication/, 'no wait was cut short');

done_testing();
