# From PostgreSQL 17 on, a superuser can let a role without LOGIN own jobs.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql(
	$node, q{
	CREATE ROLE batch NOLOGIN;
	CREATE ROLE member LOGIN CREATEROLE;
	GRANT batch TO member WITH ADMIN OPTION;
	GRANT USAGE ON SCHEMA recur TO batch;
	CREATE TABLE runs (who name DEFAULT session_user);
	GRANT INSERT ON runs TO batch});
my $enqueue = q{SET ROLE batch; SELECT recur.enqueue('INSERT INTO runs DEFAULT VALUES', max_attempts => 1)};
my $refused = 'role "batch" is not permitted to log in';
my $can_run = q{SELECT recur.role_can_run_jobs('batch'::regrole)};

like(error_as($node, 'member', $enqueue), qr/$refused.*HINT:.*recur\.allow_nologin/s, 'the refusal names the setting');
like(
	error_as($node, 'member', 'ALTER ROLE batch SET recur.allow_nologin = on'),
	qr/permission denied to set parameter/,
	'only a superuser may set it');
sql($node, 'ALTER ROLE member SET recur.allow_nologin = on');
like(error_as($node, 'member', $enqueue), qr/$refused/, "the caller's own setting does not count");
is(sql($node, $can_run), 'f', 'the role reads as locked out');

sql($node, 'ALTER ROLE member RESET ALL; ALTER ROLE batch SET recur.allow_nologin = on');
if ($node->pg_version < 17)
{
	like(error_as($node, 'member', $enqueue), qr/$refused.*HINT:.*PostgreSQL 17/s, 'an older server says what it lacks');
	is(sql($node, $can_run), 'f', 'and the role stays locked out');
}
else
{
	is(outcome_of($node, sql_as($node, 'member', $enqueue)), 'succeeded', "with the owner's setting, the job runs");
	is(sql($node, 'TABLE runs'), 'batch', 'as that role');
	is(sql($node, $can_run), 't', 'which no longer reads as locked out');
	like(error_as($node, 'batch', 'SELECT 1'), qr/$refused/, 'a client still cannot log in as it');

	sql($node, q{SET ROLE batch; SELECT recur.schedule('yearly', '0 0 1 1 *', 'SELECT 1', max_attempts => 1)});
	for (
		[ 'ALTER ROLE batch IN DATABASE postgres SET recur.allow_nologin = off', "failed: $refused" ],
		[ 'ALTER ROLE batch IN DATABASE postgres RESET ALL', 'succeeded' ],
		[
			'REVOKE CONNECT ON DATABASE postgres FROM PUBLIC',
			'failed: role "batch" has no CONNECT privilege on database "postgres"'
		],
		[ 'GRANT CONNECT ON DATABASE postgres TO PUBLIC', 'succeeded' ],
		[ 'ALTER ROLE batch RESET recur.allow_nologin', "failed: $refused" ])
	{
		my ($statement, $expected) = @$_;
		sql($node, $statement);
		is(outcome_of($node, sql($node, q{SELECT recur.trigger_now('yearly')})), $expected, "after $statement");
	}
	wait_for_value($node, q{SELECT count(*) FROM pg_stat_activity WHERE usename = 'batch'},
		0, 'no executor stays connected as a role that is locked out', timeout => 8);
}

$node->stop;
done_testing();
