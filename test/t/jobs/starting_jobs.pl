# The moment in which a job starts: the transaction that marks one job has claimed the next, and
# has yet to commit. A cursor WITH HOLD runs just then, and can wait or fail.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');

# Well within the minute after which the workers would look by themselves.
my @promptly = (timeout => $ENV{RECUR_VALGRIND} ? undef : 20);

my $AT_COMMIT = 'DECLARE late CURSOR WITH HOLD FOR';

sub state_of { return "SELECT state FROM recur.jobs WHERE id = $_[0]" }

my $WORK = 'SELECT pg_advisory_xact_lock_shared(2)';
my $TRIGGER = qq{SELECT recur.schedule('yearly', '0 0 1 1 *', '$WORK') \\gset
	SELECT recur.trigger_now('yearly')};
my $ENQUEUE = qq{SELECT recur.enqueue('$WORK', unique_key => 'key')};

# Each call finds the job pending, and waits for the claim. If it then kept the job's row locked,
# the job could not commit before the caller does.
for my $case (
	[ $ENQUEUE, 'recur.cancel(JOB)' ],
	[ $TRIGGER, q{recur.pause('yearly')}, 'is scheduled' ],
	[ $TRIGGER, q{recur.schedule('yearly', '0 0 1 1 *', 'SELECT 2')} ],
	[ $TRIGGER, q{recur.unschedule('yearly')} ],
	[ $TRIGGER, q{recur.alter_schedule('yearly', new_name => 'annual', priority => 1)} ],
	[ $ENQUEUE, q{recur.enqueue('SELECT 2', unique_key => 'key', on_duplicate => 'replace')} ])
{
	my ($add_job, $call, $is_scheduled) = @$case;
	my $gate = close_gate($node);
	my $id = sql(
		$node, qq{
		BEGIN;
		SELECT recur.enqueue('$AT_COMMIT $GATE', now() - interval '2 years') \\gset
		$add_job;
		@{[ $is_scheduled ? q{UPDATE recur.jobs SET manual = false, urgent = false WHERE state = 'pending';} : '' ]}
		COMMIT});
	wait_at_gate($node);
	is(sql($node, state_of($id) . ' FOR UPDATE SKIP LOCKED'), '', "$call: the job is being claimed");

	my $caller = open_session($node);
	my $pid = $caller->query_safe('SELECT pg_backend_pid()');
	# The job must still be running when the call goes on.
	$caller->query_safe('SELECT pg_advisory_lock(2)');
	$caller->query_until(qr/sent/, "BEGIN;\n\\echo sent\nSELECT @{[ $call =~ s/JOB/$id/r ]};\n");
	wait_until($node, "SELECT pg_blocking_pids($pid) <> '{}'");
	$gate->quit;
	$caller->query_safe('SELECT pg_advisory_unlock(2)');
	wait_for_value($node, state_of($id), 'succeeded', "$call: it ends while the caller's transaction is open", @promptly);
	$caller->query_safe('ROLLBACK');
	$caller->quit;
	sql($node, 'SELECT recur.unschedule(name) FROM recur.schedules');
}

# The claim has passed over the cancelled job, which the rollback brings back.
for my $case ([ $ENQUEUE, 'recur.cancel(JOB)' ], [ $TRIGGER, q{recur.unschedule('yearly')} ])
{
	my ($add_job, $call) = @$case;
	my $id = sql(
		$node, qq{
		BEGIN;
		$add_job AS job \\gset
		SELECT recur.enqueue(replace(\$\$SELECT $call; $AT_COMMIT SELECT 1 / (0 * random())\$\$, 'JOB', :'job'),
			now() - interval '1 hour', max_attempts => 1) \\gset
		COMMIT;
		SELECT :job});
	wait_for_value($node, state_of($id), 'succeeded', "a job starts after $call by a job that fails at commit", @promptly);
}
is(sql($node, q{SELECT count(*) FROM recur.jobs WHERE last_error = 'division by zero'}), 2, 'both did fail');

my $id = enqueue($node, undef, q{queue => 'mail'});
sql($node, "BEGIN; SELECT recur.cancel($id); SELECT recur.claim('mail'); SELECT recur.claim('mail'); ROLLBACK");
is(sql($node, q{SELECT id FROM recur.claim('mail')}), $id, 'so does the job of a queue, after a claim that rolled back');

# A clean shutdown gives the attempt back, so the job has still not started.
sql($node, q{
	SELECT recur.schedule('perishable', '0 0 1 1 *', 'SELECT pg_sleep(3600)', expires_after => '50 years',
		catch_up => 'coalesce', starts_at => now() - interval '1 year')});
my $perishable = q{FROM recur.jobs WHERE schedule_name = 'perishable'};
wait_for_value($node, "SELECT state $perishable", 'running');
$node->append_conf('postgresql.conf', 'recur.enabled = off');
$node->restart;
is(sql($node, "SELECT state, attempt, expires_at > now() + '40 years' $perishable"),
	'pending|0|t', 'a refunded attempt keeps its expires_at');

$node->stop;
done_testing();
