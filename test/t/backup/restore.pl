# A restore brings back every row, runs nothing until it is over, and then the schedules go on.
use strict;
use warnings FATAL => 'all';

use IPC::Run;
use PostgreSQL::Test::Utils;
use RecurBackup;
use RecurTest;
use Test::More;

my $node = start_node('main');
my $folder = PostgreSQL::Test::Utils::tempdir;
local $ENV{PGPORT} = $node->port;
fill_database($node, 'original');

# Filling this is a restore's last step, and the test can hold it up.
$node->safe_psql(
	'original', q{
	CREATE MATERIALIZED VIEW work.last_step AS
	SELECT pg_advisory_xact_lock_shared(1)::text, count(*) FROM work.done});
my $original = contents($node, 'original');
command_ok([ 'pg_dump', '--no-sync', '--file', "$folder/plain", 'original' ], 'a plain dump');
command_ok([ 'pg_dump', '--no-sync', '--format=custom', '--file', "$folder/custom", 'original' ], 'a custom dump');

# Parallel workers may load the tables in any order. This makes sure of the least welcome.
my @entries = split /^/, (run_command([ 'pg_restore', '--list', "$folder/custom" ]))[0] . "\n";
my @data = grep { $entries[$_] =~ /TABLE DATA/ } keys @entries;
@entries[@data] = reverse @entries[@data];
append_to_file("$folder/order", join '', @entries);

my %restores = (
	reordered => [ 'pg_restore', '--use-list', "$folder/order", "$folder/custom" ],
	plain => [ 'psql', '-X', '--set=ON_ERROR_STOP=1', '--file', "$folder/plain" ],
	parallel => [ 'pg_restore', '--jobs=3', "$folder/custom" ],
	cleaning => [ 'pg_restore', '--clean', '--if-exists', "$folder/custom" ]);
my @copies = sort keys %restores;
$node->safe_psql('postgres', "CREATE DATABASE $_") for @copies;

# This one is restored over a database whose workers are busy.
$node->safe_psql('cleaning',
	q{CREATE EXTENSION pg_recur; SELECT recur.schedule('replaced', '* * * * * *', 'SELECT 1')});
wait_for_worker($node, 'executor', 'cleaning');

my (%gate, %restore, %errors);
for my $db (@copies)
{
	$gate{$db} = open_session($node, db => $db);
	$gate{$db}->query_safe('SELECT pg_advisory_lock(1)');
	$restore{$db} = IPC::Run::start([ @{ $restores{$db} }, "--dbname=$db" ], '>', \my $ignored, '2>', \$errors{$db});
}
wait_for_value($node, q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory'}, scalar @copies);
let_time_pass($node);

for my $db (@copies)
{
	is(contents($node, $db), $original, "$db: all rows are back, and nothing runs during the restore");
	$gate{$db}->quit;
	ok($restore{$db}->finish, "$db: the restore succeeds");
	is($errors{$db}, '', "$db: without a message");
}
goes_on_ok($node, $_, $_) for @copies;

is( $node->safe_psql('plain', q{SET ROLE bob; SELECT DISTINCT owner FROM recur.jobs}),
	'bob', 'a role can use the copy, and sees only its own rows');
$node->safe_psql('postgres', "DROP DATABASE $_") for @copies;

# Restoring rows alone, pg_restore turns each table's triggers off and on. Ours must come out as they were.
sql($node, 'CREATE DATABASE rows_only');
sql($node, 'ALTER DATABASE rows_only SET recur.enabled = off');
command_ok([ 'pg_restore', '--exit-on-error', '--dbname=rows_only', @$_, "$folder/custom" ], "pg_restore @$_")
  for ['--schema-only'], [ '--data-only', '--disable-triggers' ];
is(contents($node, 'rows_only'), $original, 'brings back all rows');
is(sql($node, 'SELECT problem FROM recur.table_problems()', db => 'rows_only'), '', 'and leaves the tables sound');

# The scheduler has seen that no restore is under way, and is held up, when one begins.
$node->safe_psql('postgres', 'CREATE DATABASE sudden');
$node->safe_psql('sudden', 'CREATE EXTENSION pg_recur');
my $loader = open_session($node, db => 'sudden');
$loader->query_safe('BEGIN; LOCK recur.schedules');
$node->reload;
wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = 'sudden' AND wait_event_type = 'Lock'});
$loader->query_safe(
	q{INSERT INTO recur.schedules (name, cron, time_zone, next_fire_at, owner, command)
	VALUES ('loaded', '* * * * * *', 'UTC', now(), 'alice', 'SELECT 1');
	COMMIT});
let_time_pass($node);
is($node->safe_psql('sudden', 'SELECT count(*) FROM recur.jobs'), 0, 'a restore stops a step that has already begun');
$loader->quit;
wait_until($node, 'SELECT count(*) > 0 FROM recur.jobs', 'and the schedule fires after it', db => 'sudden');
$node->safe_psql('postgres', 'DROP DATABASE sudden');

# A dump of a live database, taken while a job runs.
$node->safe_psql('postgres', 'ALTER DATABASE original RESET recur.enabled');
my $gate = open_session($node, db => 'original');
$gate->query_safe('SELECT pg_advisory_lock(2)');
my $id = $node->safe_psql('original',
	q{SELECT recur.enqueue('SELECT work.run(), pg_advisory_xact_lock(2)', retry_delay => '0')});
wait_until($node, "SELECT state = 'running' FROM recur.jobs WHERE id = $id", db => 'original');
command_ok([ 'pg_dump', '--no-sync', '--format=custom', '--file', "$folder/live", 'original' ], 'a live dump');
$gate->quit;

$node->safe_psql('postgres', 'DROP DATABASE original WITH (FORCE)');
command_ok([ 'pg_restore', '--create', '--dbname=postgres', "$folder/live" ], 'is restored with --create');
wait_for_value(
	$node, "SELECT state, attempt, last_error FROM recur.jobs WHERE id = $id",
	"succeeded|2|the job's executor was lost",
	'the job that was running loses that attempt and runs again',
	db => 'original');
goes_on_ok($node, 'original', 'live');

done_testing();
