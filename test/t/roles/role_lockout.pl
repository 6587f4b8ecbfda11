# The jobs of a role that is locked out or dropped fail with the reason, and nobody else notices.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
$node->safe_psql(
	'postgres', q{
	CREATE TABLE runs (who name DEFAULT session_user, pid integer DEFAULT pg_backend_pid());
	GRANT INSERT ON runs TO PUBLIC;
	GRANT USAGE ON SCHEMA recur TO PUBLIC;
	CREATE ROLE staff;
	REVOKE CONNECT ON DATABASE postgres FROM PUBLIC;
	GRANT CONNECT ON DATABASE postgres TO staff});

sub trigger
{
	my ($name) = @_;
	return outcome_of($node, $node->safe_psql('postgres', "SELECT recur.trigger_now('$name')"));
}

sub runs_of
{
	my ($role) = @_;
	return $node->safe_psql('postgres', "SELECT count(*) FROM runs WHERE who = '$role'");
}

# A role with a schedule of its name, and an executor that is connected.
sub add_owner
{
	my ($role) = @_;
	$node->safe_psql('postgres', "CREATE ROLE $role LOGIN IN ROLE staff");
	sql_as($node, $role,
		"SELECT recur.schedule('$role', '0 0 1 1 *', 'INSERT INTO runs DEFAULT VALUES', max_attempts => 1)");
	trigger($role) eq 'succeeded' or die "the job of $role failed";
	return;
}

my @lockouts = (
	[ 'nologin', 'ALTER ROLE nologin NOLOGIN', 'role "nologin" is not permitted to log in' ],
	[
		'noconnect',
		'REVOKE staff FROM noconnect',
		'role "noconnect" has no CONNECT privilege on database "postgres"'
	],
	[ 'dropped', 'DROP ROLE dropped', 'the role that owns the job does not exist' ]);

for (@lockouts)
{
	my ($role, $statement, $reason) = @$_;
	add_owner($role);
	$node->safe_psql('postgres', $statement);
	is(trigger($role), "failed: $reason", "$statement stops an executor that is connected");
}

$node->safe_psql('postgres', 'CREATE ROLE dropped LOGIN IN ROLE staff');
add_owner('bystander');
$node->restart;
my $launcher = wait_for_worker($node, 'launcher');
for (@lockouts)
{
	my ($role, $statement, $reason) = @$_;
	is(trigger($role), "failed: $reason", "$statement holds after a restart");
	is(runs_of($role), 1, 'and nothing has run since');
}

# A schedule that keeps firing for a role that is gone.
$node->safe_psql(
	'postgres', q{
	SELECT recur.alter_schedule(name, cron => '* * * * * *', max_attempts => 2, retry_delay => '0')
	FROM recur.schedules WHERE name IN ('dropped', 'bystander')});
wait_until(
	$node, q{
	SELECT count(*) FILTER (WHERE schedule_name = 'dropped' AND state = 'failed' AND attempt = 2) >= 2
	   AND count(*) FILTER (WHERE schedule_name = 'bystander' AND state = 'succeeded') >= 2
	FROM recur.jobs WHERE NOT manual},
	"each occurrence of a dropped role's schedule fails, while another role's run");
is(wait_for_worker($node, 'launcher'), $launcher, 'under the same launcher');
is($node->safe_psql('postgres', q{SELECT recur.unschedule('dropped'), recur.unschedule('bystander')}),
	't|t', 'a superuser can remove it');

# Unlike ALTER ROLE, a GRANT is not announced to the launcher.
like(trigger('noconnect'), qr/^failed/, 'a role is refused just before it is let in');
for ([ 'noconnect', 'GRANT staff TO noconnect' ], [ 'nologin', 'ALTER ROLE nologin LOGIN' ])
{
	my ($role, $statement) = @$_;
	$node->safe_psql('postgres', $statement);
	is(trigger($role), 'succeeded', "it runs again after $statement");
}

# The job that locks the role out claims the next one in the same transaction.
$node->safe_psql(
	'postgres', q{
	CREATE FUNCTION lock_out() RETURNS void SECURITY DEFINER LANGUAGE sql AS 'ALTER ROLE nologin NOLOGIN'});
is( run_as(
		$node, 'nologin',
		q{SELECT lock_out(), recur.trigger_now('nologin')}),
	'succeeded',
	'a job that is running finishes');
is( outcome_of($node, $node->safe_psql('postgres', 'SELECT max(id) FROM recur.jobs')),
	'failed: role "nologin" is not permitted to log in',
	'but the one right behind it does not start');

# These govern clients. A job is none.
add_owner('limited');
$node->safe_psql('postgres', q{ALTER ROLE limited CONNECTION LIMIT 0 VALID UNTIL '2000-01-01'});
$node->connect_fails('dbname=postgres user=limited', 'a connection limit keeps a client out',
	expected_stderr => qr/too many connections/);
$node->restart;
is(trigger('limited'), 'succeeded', 'but not a job, and neither does an expired password');

done_testing();
