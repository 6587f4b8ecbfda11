# Each query of CHANGELOG.md, on the release where a user runs it, finds what its break affects and
# nothing else.
# Versions: one
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use RecurTest;
use RecurUpdate;
use Test::More;

my %bindirs = map { $_ => release_bindir('RECUR_RELEASE', $_) } @RELEASES;
my %sections = slurp_file(($ENV{RECUR_SOURCE_DIR} // '.') . '/CHANGELOG.md') =~ /^## (\S+)\n(.*?)(?=^## |\z)/msg;
my $AFTERWARDS = qr/^-- after the update/;

sub queries_of { return $sections{ $_[0] } =~ /^```sql\n(.*?)^```/msg }

sub start_release
{
	my ($version) = @_;
	return start_node("release_$version" =~ tr/./_/r, install_path => dirname($bindirs{$version}),
		conf => [ 'wal_level = logical', 'max_wal_senders = 1' ]);
}

# @expected has a part of each query's text, and then the first column of its rows, in order.
sub queries_find
{
	my ($node, $queries, @expected) = @_;
	is(scalar @$queries, @expected / 2, 'each query has an answer here');
	for my $query (@$queries)
	{
		my ($part, $rows) = splice @expected, 0, 2;
		my $found = join ', ', sort map { s/\|.*//r } split /\n/, sql($node, $query);
		is(index($query, $part) < 0 ? "another query: $query" : $found, $rows, "the query with $part");
	}
	return;
}

my $node = start_release('0.1.0');
sql($node, q{
	CREATE ROLE app; CREATE TABLE recur.apps (); ALTER TABLE recur.apps OWNER TO app; CREATE TABLE apps (); ALTER TABLE apps OWNER TO app;
	SELECT recur.schedule('almaty', '0 0 1 1 *', 'SELECT 1', 'Asia/Almaty'), recur.schedule('plain', '0 0 1 1 *', 'SELECT 1')});
queries_find($node, [ queries_of('0.2.0') ], pg_shdepend => 'table recur.apps', Almaty => 'almaty');
is_deeply([ grep { $_ ne '' && !/does not exist/ } map { error_as($node, undef, $_) } grep { !/$AFTERWARDS/ } queries_of('0.3.0') ],
	[], 'on 0.1.0, the later queries fail only for what it lacks');
$node->stop;

$node = start_release('0.2.0');
add_roles($node, 'app');
sql($node, 'CREATE DATABASE origin; ALTER DATABASE origin SET recur.enabled = false; CREATE DATABASE closed');
sql($node, 'CREATE EXTENSION pg_recur; CREATE PUBLICATION jobs FOR TABLE recur.jobs', db => 'origin');
sql($node, "CREATE SUBSCRIPTION move CONNECTION \$\$${\ $node->connstr('origin')}\$\$ PUBLICATION jobs WITH (enabled = false, create_slot = false, slot_name = NONE)");
sql($node, <<'SQL');
	CREATE EXTENSION pg_recur_cron;
	GRANT USAGE ON SCHEMA cron TO app;
	REVOKE CONNECT ON DATABASE closed, template1 FROM PUBLIC;
	SELECT cron.schedule('open range', '36 8- 1 1 *', 'SELECT 1'), cron.schedule('range', '36 8-9 1 1 *', 'SELECT 1');

	CREATE VIEW deploy AS SELECT recur.schedule('by view', '0 0 1 1 *', 'SELECT 1');
	CREATE TABLE narrow (job_id integer);
	CREATE TABLE wide (job_id bigint);
	CREATE INDEX unfinished ON wide (job_id);
	UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'unfinished'::regclass;
	CREATE PROCEDURE archive() LANGUAGE plpgsql AS 'BEGIN INSERT INTO old_jobs SELECT * FROM recur.jobs; END';
	CREATE PROCEDURE trim_log(jsonb) LANGUAGE plpgsql AS 'BEGIN COMMIT; END';
	CREATE FUNCTION mail_check_payload(jsonb) RETURNS jsonb RETURN $1;
	SELECT recur.set_calendar('bank'), recur.set_limit('keyed', 1), recur.set_limit('empty key', 1);

	SELECT recur.schedule(name, '0 0 1 1 *', command) FROM (VALUES
		('plain', 'SELECT 1'), ('vacuum', 'SELECT 1; VACUUM'), ('lone', 'SET LOCAL work_mem = 64'), ('local', 'SET LOCAL work_mem = 64; SELECT 1'),
		('call', 'SELECT 1; CALL archive()'),
		('aggregate', $$SELECT recur.step('s', 'SELECT 1', for_each => array_agg('1'::jsonb))$$),
		('array', $$SELECT recur.step('s', 'SELECT 1', for_each => ARRAY(SELECT '1'::jsonb))$$)) s(name, command);
	SELECT recur.schedule(name, cron, 'SELECT 1') FROM (VALUES
		('quartz', 'extended 0 0 9 ? * 2-6'), ('no weekday', 'extended 0 0 9 1 * ?'), ('minutes', '*/90 * 1 1 *'), ('hours', '0 */36 1 1 *'),
		('fitting step', '*/45 0 1 1 *'), ('yearly', 'FREQ=YEARLY;BYMONTHDAY=7'), ('in january', 'FREQ=YEARLY;BYMONTH=1;BYMONTHDAY=7'),
		('exdate', 'FREQ=WEEKLY;BYDAY=FR EXDATE;TZID=America/New_York:20270319T000000'), ('count', 'DTSTART:20900101 RRULE:FREQ=DAILY;COUNT=99999'),
		('weeks', 'DTSTART:20270104 RRULE:FREQ=YEARLY;INTERVAL=2;BYWEEKNO=1;BYDAY=MO')) s(name, cron);
	SELECT recur.schedule('zone', '0 0 1 1 *', 'SELECT 1', 'EST'),
		recur.schedule('procedure', '0 0 1 1 *', handler => 'trim_log'),
		recur.schedule('hook', '0 0 1 1 *', queue => 'http:mine', limit_name => 'empty key', limit_key => ''),
		recur.schedule('skips', '0 0 1 1 *', queue => 'mail', calendar => 'bank', retention => '1 day', limit_name => 'keyed', limit_key => 'k'),
		recur.schedule('moves', '0 0 1 1 *', 'SELECT 1', calendar => 'bank', when_closed => 'next', retention => '1 year', catch_up => 'backfill'),
		recur.schedule('with payload', '0 0 1 1 *', $$SELECT recur.step('s', 'SELECT 1')$$, payload => '{"a": 1}');
	SELECT recur.unschedule('plain'), recur.schedule('plain', '0 0 1 1 *', 'SELECT 1');
	SELECT recur.trigger_now('with payload'), recur.enqueue('SELECT 1', unique_key => 'alone'),
		recur.enqueue($$SELECT recur.step('s', 'SELECT 1')$$, unique_key => 'with steps');
	SET ROLE app;
	SELECT recur.schedule('of app', '0 0 1 1 *', 'SELECT 1'), recur.set_limit('limit of app', 1), recur.set_calendar('calendar of app');
SQL
my $large = enqueue($node, 'SELECT 1', q{payload => (SELECT jsonb_agg('1e131071'::jsonb) FROM generate_series(1, 9))});
wait_until($node, 'SELECT count(*) = 0 FROM recur.jobs WHERE finished_at IS NULL');

queries_find(
	$node, [ grep { !/$AFTERWARDS/ } queries_of('0.3.0') ],
	datistemplate => 'origin, template1',
	pg_subscription => 'move',
	prosrc => 'archive()',
	atttypid => 'narrow',
	concurrently => 'call, procedure, vacuum',
	'(call|do)' => 'call',
	max_attempts => 'open range, range',
	indisvalid => 'unfinished',
	declare => 'lone',
	declarer => 'with payload',
	for_each => 'aggregate',
	unique_key => 'with steps',
	limit_key => 'empty key',
	octet_length => $large,
	'http:' => 'http:mine',
	_check_payload => 'mail_check_payload(jsonb)',
	unschedule => 'plain',
	'schedules WHERE owner' => 'of app',
	'limits WHERE owner' => 'calendar of app, limit of app',
	YEARLY => 'hours, minutes, quartz, yearly, zone',
	'when_closed =' => 'skips',
	'when_closed <>' => 'moves',
	backfill => 'moves',
	retention => 'skips',
	EXDATE => 'count, exdate, weeks',
	'command FROM cron.job' => 'open range, range',
	CONNECT => 'app',
	'schedule FROM cron.job' => 'open range');

sql($node, 'DROP SUBSCRIPTION move; DROP INDEX unfinished');
restart_on_new_files($node);
sql($node, q{CREATE SCHEMA shop; SET search_path = shop; SELECT recur.schedule('plain', '0 0 1 1 *', 'SELECT 1')});
queries_find($node, [ grep { /$AFTERWARDS/ } queries_of('0.3.0') ], pg_depend => 'rule _RETURN on view deploy', search_path => 'plain');

done_testing();
