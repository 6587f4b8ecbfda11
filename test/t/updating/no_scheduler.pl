# Where no scheduler runs, nothing updates by itself, and a call says what to run.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurBackup qw(let_time_pass);
use RecurTest;
use RecurUpdate;
use Test::More;

my $node = start_node('main', init => { allows_streaming => 1 });
my $previous = $RELEASES[-1];

sub is_refused
{
	my ($on, $db, $call, $reason, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like(error_as($on, undef, "\\set VERBOSITY verbose\nSET statement_timeout = '5s'; SELECT recur.$call", db => $db),
		qr/ERROR: +55000: .*\nDETAIL: .*$reason.*\nHINT: .*ALTER EXTENSION pg_recur UPDATE/, $name);
}

for my $version (@RELEASES)
{
	my $db = 'off_' . $version =~ tr/./_/r;
	create_outdated($node, $db, $version);
	is_refused($node, $db, $_, 'recur.enabled is off', "$version: $_ is refused")
	  for q{enqueue('SELECT 1')}, q{schedule('x', '* * * * *', 'SELECT 1')}, q{pause('x')}, 'cancel(1)', q{claim('mail')}, 'tick()';
	is(sql($node, q{SELECT recur.cron_describe(recur.cron_daily(9)) <> '' AND recur.cron_prev('0 9 * * *') < now()}, db => $db),
		't', "$version: the cron functions work");

	# The old release's own SQL still calls the library, with the arguments and columns that it had.
	add_old_schedule($node, $db, 'x');
	my $reading = q{SELECT format('SELECT count(t) FROM %s t', oid::regclass) FROM pg_class
		WHERE relnamespace = 'recur'::regnamespace AND relkind = 'v'
		UNION ALL SELECT format('SELECT count(t) FROM %s() t', oid::regproc) FROM pg_proc
		WHERE pronamespace = 'recur'::regnamespace AND proname IN ('health', 'forecast', 'report') \gexec};
	my (undef, undef, $errors) = $node->psql($db, "\\set VERBOSITY sqlstate\n$reading", on_error_stop => 0);
	is(join(' ', grep { !/ERROR: +55000$/ } split /\n/, $errors), '', "$version: its views and reports answer, or raise 55000");

	my $calls = q{
		SELECT format('SELECT FROM recur.%I(%s)', proname, (
			SELECT string_agg(format('(%s)::%s', coalesce(sample, 'NULL'), type::regtype), ', ' ORDER BY place)
			FROM unnest(proargtypes[:pronargs - pronargdefaults - 1]) WITH ORDINALITY a (type, place)
			LEFT JOIN (VALUES ('text'::regtype, $$'x'$$), ('bigint', '1'), ('integer', '1'), ('oid', '10'), ('boolean', 'true'),
			                  ('timestamptz', 'now()'), ('timestamptz[]', 'ARRAY[now()]'), ('interval', $$'1 s'$$), ('jsonb', $$'1'$$),
			                  ('recur.schedules', 'SELECT s FROM recur.schedules s')) samples (type, sample) USING (type)))
		FROM pg_proc
		WHERE pronamespace = 'recur'::regnamespace AND probin IS NOT NULL AND prorettype <> 'trigger'::regtype AND proname !~ '^role_' \gexec};
	(undef, undef, $errors) = $node->psql($db, "\\set VERBOSITY verbose\n$calls", on_error_stop => 0);
	$errors =~ /55000/ or die "no function was called: $errors";
	unlike($errors, qr/XX000|connection/, "$version: none of its C functions crashes or meets an internal error");
}
is(sql($node, q{SELECT name, remedy FROM recur.health() WHERE name IN ('version', 'tables')}, db => 'off_0_2_0'),
	"version|ALTER EXTENSION pg_recur UPDATE\ntables|", 'health() asks for the update, and for no repair');

create_outdated($node, 'mould', $previous);
sql($node, 'ALTER DATABASE mould IS_TEMPLATE true; ALTER DATABASE mould RESET recur.enabled');
let_time_pass($node);
is(join(' ', map { sql($node, $VERSIONS, db => $_) } qw(off_0_1_0 off_0_2_0 mould)), "@RELEASES $previous", 'nothing has updated');
is_refused($node, 'mould', q{enqueue('SELECT 1')}, 'template', 'a call in a template is refused');
sql($node, 'CREATE DATABASE cast_from_it TEMPLATE mould');
is(outcome($node, sql($node, q{SELECT recur.enqueue('SELECT 1')}, db => 'cast_from_it'), db => 'cast_from_it'),
	'succeeded', 'a copy of it updates itself, and the first call waits for that');

# A standby has the new library first. It follows its primary's update, or makes its own once promoted.
create_outdated($node, 'followed', $previous);
add_old_schedule($node, 'followed', 'x');
$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->start;
is_refused($standby, 'followed', q{upcoming('x')}, 'standby', 'a call on a standby is refused');
my $session = open_session($standby, db => 'followed');
$session->query(q{SELECT recur.upcoming('x')});
$session->{stderr} = '';
sql($node, 'ALTER EXTENSION pg_recur UPDATE', db => 'followed');
$node->wait_for_catchup($standby);
is($session->query_safe(q{SELECT count(*) FROM recur.upcoming('x')}), 10, "and works in the same session after the primary's update");
$session->quit;

$standby->promote;
switch_workers($standby, 'off_0_1_0', 'on');
is(sql($standby, q{SELECT recur.enqueue('SELECT 1') > 1e9}, db => 'off_0_1_0'), 't', 'a promoted standby updates itself, and its ids jump');
$standby->stop;

$node->append_conf('postgresql.conf', q{shared_preload_libraries = ''});
$node->restart;
sql($node, 'ALTER DATABASE off_0_1_0 RESET recur.enabled');
is_refused($node, 'off_0_1_0', q{enqueue('SELECT 1')}, 'shared_preload_libraries', 'a call without preloading is refused');
sql($node, 'CREATE TABLE archive (job recur.jobs); CREATE INDEX jobs_by_schedule ON recur.jobs (result)', db => 'off_0_1_0');
sql($node, 'ALTER EXTENSION pg_recur UPDATE', db => 'off_0_1_0');
is(sql($node, q{SELECT recur.enqueue('SELECT 1') > 0}, db => 'off_0_1_0'), 't', 'and works after the statement that it names');

$node->stop;
done_testing();
