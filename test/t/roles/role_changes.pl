# Changes to an owner reach an executor that is already connected, and a job that is running.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, qw(alice bob carol));
$node->safe_psql(
	'postgres', q{
	CREATE TABLE runs (id serial, saw text);
	GRANT ALL ON runs, runs_id_seq TO PUBLIC;
	CREATE ROLE team ROLE alice});

# The value of an expression inside a job.
sub job_sees
{
	my ($role, $expression) = @_;
	my $outcome = run_as($node, $role, "INSERT INTO runs (saw) SELECT $expression");
	return $outcome if $outcome ne 'succeeded';
	return $node->safe_psql('postgres', 'DELETE FROM runs RETURNING saw');
}

my $work_mem = q{current_setting('work_mem')};
is(job_sees('alice', $work_mem), '4MB', "a job starts with the server's settings");
sql_as($node, 'alice', q{ALTER ROLE alice SET work_mem = '5MB'});
is(job_sees('alice', $work_mem), '5MB', 'ALTER ROLE SET reaches the next job');
sql_as($node, 'alice', q{ALTER ROLE alice IN DATABASE postgres SET work_mem = '6MB'});
is(job_sees('alice', $work_mem), '6MB', 'so does ALTER ROLE IN DATABASE SET');
is(job_sees('bob', $work_mem), '4MB', "but not another role's");
$node->safe_psql('postgres', q{ALTER ROLE ALL SET work_mem = '7MB'});
is(job_sees('bob', $work_mem), '7MB', 'ALTER ROLE ALL SET reaches every role');

sql_as($node, 'alice', 'ALTER ROLE alice SET role = team');
$node->safe_psql('postgres', 'GRANT USAGE ON SCHEMA recur TO team');
my $as_alice = q{SET ROLE NONE; SELECT recur.enqueue('INSERT INTO runs (saw) SELECT current_user')};
outcome_of($node, sql_as($node, 'alice', $as_alice));
is($node->safe_psql('postgres', 'DELETE FROM runs RETURNING saw'), 'team', 'a default role applies');
$node->safe_psql('postgres', 'REVOKE team FROM alice');
is(job_sees('alice', 'current_user'), 'alice', 'until the membership is revoked');
$node->safe_psql('postgres', 'ALTER ROLE alice RESET role');

$node->safe_psql('postgres', 'ALTER ROLE alice SUPERUSER');
is(run_as($node, 'alice', 'SET SESSION AUTHORIZATION bob'), 'succeeded', "a superuser's job is a superuser");
$node->safe_psql('postgres', 'ALTER ROLE alice NOSUPERUSER');
like(run_as($node, 'alice', 'SET SESSION AUTHORIZATION bob'), qr/^failed: permission denied/, 'until NOSUPERUSER');

sql_as($node, 'alice', q{SELECT recur.schedule('s', '* * * * * *', 'INSERT INTO runs (saw) SELECT session_user')});
wait_until($node, q{SELECT count(*) > 0 FROM runs WHERE saw = 'alice'});
$node->safe_psql('postgres', 'ALTER ROLE alice RENAME TO alicia; CREATE ROLE alice LOGIN');
wait_until($node, q{SELECT count(*) > 0 FROM runs WHERE saw = 'alicia'}, 'a schedule follows a renamed role');

# Starts a job that has written a row and then waits for as long as $gate holds its lock.
my $gate = open_session($node);
$gate->query_safe('SELECT pg_advisory_lock(1)');

sub start_blocked_job
{
	my ($role) = @_;
	my $id = sql_as($node, $role,
		q{SELECT recur.enqueue($$INSERT INTO runs (saw) VALUES ('blocked'); SELECT pg_advisory_xact_lock(1)$$)});
	wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'advisory'});
	return $id;
}
my $none_blocked = q{SELECT count(*) = 0 FROM pg_stat_activity WHERE wait_event = 'advisory'};

my $id = start_blocked_job('alicia');
like(
	($node->psql('postgres', 'REASSIGN OWNED BY alicia TO bob'))[2],
	qr/WARNING:.*role "alicia".*Schedules paused: 1\. Jobs cancelled: 1\./s,
	'REASSIGN OWNED warns');
is( sql(
		$node, q{
		SELECT action, owner, old_values->>'owner', new_values->>'owner' FROM recur.schedule_changes
		ORDER BY changed_at DESC LIMIT 1}),
	'alter|bob|alicia|bob', 'and leaves a row in the log of changes');
wait_until($node, $none_blocked, 'and interrupts a one-off job');
is(outcome_of($node, $id), 'cancelled', 'which is not tried again');

# By the time that another schedule has fired twice, this one would have too.
sql_as($node, 'carol', q{SELECT recur.schedule('clock', '* * * * * *', 'SELECT 1')});
wait_until($node, q{SELECT count(*) >= 2 FROM recur.jobs WHERE owner = 'carol' AND state = 'succeeded'});
is($node->safe_psql('postgres', q{SELECT count(*) FROM runs WHERE saw = 'bob'}), 0, 'nothing runs as the heir');
sql_as($node, 'bob', q{SELECT recur.resume('s')});
wait_until($node, q{SELECT count(*) > 0 FROM runs WHERE saw = 'bob'}, 'until the heir resumes the schedule');

start_blocked_job('bob');
$node->safe_psql('postgres', 'DROP OWNED BY bob; DROP ROLE bob');
wait_until($node, $none_blocked, 'DROP OWNED interrupts a running job');
wait_until($node, q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'pg_recur executor' AND usename IS NULL},
	"and the role's executors leave");
$gate->quit;
is($node->safe_psql('postgres', q{SELECT count(*) FROM runs WHERE saw = 'blocked'}),
	0, 'neither interrupted job took effect');
is( $node->safe_psql(
		'postgres',
		'SELECT owner FROM recur.jobs UNION SELECT owner FROM recur.schedules UNION SELECT owner FROM recur.skips'),
	'carol',
	"only the other role's rows are left");
is(run_as($node, 'carol', 'SELECT 1'), 'succeeded', 'and its jobs go on');

done_testing();
