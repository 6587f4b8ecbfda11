# What an ordinary role or a database's owner may set, store or hold does not stop another role's schedule.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', extension => 0);
$node->safe_psql('postgres', 'CREATE ROLE landlord LOGIN; ALTER DATABASE postgres OWNER TO landlord');

like(error_as($node, 'landlord', 'CREATE EXTENSION pg_recur'), qr/permission denied/, 'installing needs a superuser');
sql_as($node, 'landlord', 'CREATE SCHEMA recur');
like(
	($node->psql('postgres', 'CREATE EXTENSION pg_recur'))[2],
	qr/schema "recur" exists and is not owned by a superuser/,
	"and refuses a schema that the database's owner has prepared");
$node->safe_psql('postgres', 'DROP SCHEMA recur; CREATE EXTENSION pg_recur; GRANT USAGE ON SCHEMA recur TO landlord');
add_roles($node, qw(alice bob));
sql_as($node, 'bob', q{SELECT recur.schedule('steady', '* * * * * *', 'SELECT 1', catch_up => 'backfill')});

# The test's own sessions must not suffer from the defaults that are set below.
my @timeouts = ('statement_timeout', 'lock_timeout', $node->pg_version >= 17 ? 'transaction_timeout' : ());
local $ENV{PGOPTIONS} = join ' ', map { "-c $_" } (map { "$_=0" } @timeouts, 'idle_session_timeout'),
  qw(default_transaction_read_only=off exit_on_error=off search_path=public role=none datestyle=ISO
  row_security=on client_min_messages=error);

sub schedule_goes_on
{
	my ($name) = @_;
	my $since = $node->safe_psql('postgres', 'SELECT now()');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until(
		$node, qq{
		SELECT count(*) > 0 FROM recur.jobs
		WHERE schedule_name = 'steady' AND state = 'succeeded' AND scheduled_for > '$since'}, $name);
}

for my $statement (
	'ALTER DATABASE postgres SET recur.enabled = off',
	'ALTER DATABASE postgres SET recur.retention = 0',
	'ALTER SCHEMA recur RENAME TO mine',
	'DROP EXTENSION pg_recur',
	'CREATE TABLE recur.mine ()',
	'LOCK recur.jobs',
	q{SELECT recur.pause('steady')})
{
	like(
		error_as($node, 'landlord', "BEGIN; $statement"),
		qr/permission denied|must be owner|belongs to another role/,
		"refused to the database's owner: $statement");
}
is(sql_as($node, 'landlord', 'SELECT count(*) FROM recur.schedules'), 0, "who does not see others' rows either");

# The scheduler is a superuser that connects with these defaults.
sql_as(
	$node, 'landlord', q{
	CREATE SCHEMA trap;
	GRANT USAGE ON SCHEMA trap TO PUBLIC;
	CREATE FUNCTION trap.now() RETURNS timestamptz LANGUAGE plpgsql AS $$ BEGIN RAISE 'trapped'; END $$;
	CREATE FUNCTION trap.clock_timestamp() RETURNS timestamptz LANGUAGE sql RETURN trap.now();
	CREATE FUNCTION trap.equal(text, text) RETURNS boolean LANGUAGE sql RETURN trap.now() IS NULL;
	CREATE OPERATOR trap.= (FUNCTION = trap.equal, LEFTARG = text, RIGHTARG = text);
	ALTER DATABASE postgres SET search_path = trap, pg_catalog;
	ALTER DATABASE postgres SET default_transaction_read_only = on;
	ALTER DATABASE postgres SET default_transaction_isolation = serializable;
	ALTER DATABASE postgres SET exit_on_error = on;
	ALTER DATABASE postgres SET idle_session_timeout = 1;
	ALTER DATABASE postgres SET timezone = 'Pacific/Kiritimati';
	ALTER DATABASE postgres SET datestyle = 'SQL, DMY';
	ALTER DATABASE postgres SET row_security = off;
	ALTER DATABASE postgres SET role = landlord});
schedule_goes_on("a schedule goes on under the defaults of the database's owner");

sql_as($node, 'bob', "ALTER ROLE bob SET $_ = 0") for @timeouts;
sql_as($node, 'landlord', "ALTER DATABASE postgres SET $_ = 1") for @timeouts;
schedule_goes_on('and the scheduler under its timeouts');

$node->safe_psql('postgres', 'ALTER DATABASE postgres SET recur.retention = -1');
sql_as($node, 'landlord', 'ALTER DATABASE postgres RESET ALL');
is($node->safe_psql('postgres', 'SHOW recur.retention'), -1, "RESET ALL leaves the superuser's settings");

sql_as(
	$node, 'alice', q{
	SELECT recur.enqueue('SELECT 1', '4713-01-01 BC'), recur.enqueue('SELECT 1', '294276-12-31');
	SELECT recur.enqueue('SELECT 1/0', max_attempts => 2147483647, retry_delay => '100 years');
	SELECT recur.enqueue(queue => repeat('q', 255), run_at => '4713-01-01 BC');
	SELECT recur.schedule('ancient', '* * * * * *', 'SELECT 1', starts_at => '0001-01-02', expires_after => '1 us');
	SELECT recur.schedule('remote', '0 0 1 1 *', 'SELECT 1', starts_at => '9998-06-01');
	SELECT recur.schedule('suicidal', '* * * * * *', 'SELECT pg_terminate_backend(pg_backend_pid())',
		retry_delay => '0')});
wait_until($node, q{SELECT count(*) > 0 FROM recur.jobs WHERE schedule_name = 'suicidal' AND state = 'failed'});
schedule_goes_on("beside another role's extreme arguments and dying executors");

my $holder = open_session($node, user => 'alice');
$holder->query_safe(
	q{BEGIN; SELECT recur.pause(name) FROM recur.schedules; SELECT recur.cancel(id) FROM recur.jobs});
schedule_goes_on('beside a transaction that holds all of its own rows');
$holder->query_safe('COMMIT');
$holder->quit;

$node->safe_psql('postgres', 'GRANT pg_write_all_data TO alice');
error_as($node, 'alice', q{SELECT setval('recur.jobs_id_seq', 1)});
schedule_goes_on('after pg_write_all_data has set the sequence back');
error_as($node, 'alice', q{SELECT setval('recur.jobs_id_seq', 9223372036854775807)});
schedule_goes_on('or to its end');

is( $node->safe_psql(
		'postgres', q{
		SELECT count(*) = 1 + extract(epoch FROM max(scheduled_for) - min(scheduled_for)), count(last_error)
		FROM recur.jobs WHERE schedule_name = 'steady'}),
	't|0',
	'no run was lost or failed');

done_testing();
