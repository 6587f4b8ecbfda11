# Who can dump and restore, a copy that must stay quiet, and a restore that lacks an owner.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurBackup;
use RecurTest;
use Test::More;

my $node = start_node('main');
my $folder = PostgreSQL::Test::Utils::tempdir;
local $ENV{PGPORT} = $node->port;
fill_database($node, 'original');
my $original = contents($node, 'original');
$node->safe_psql(
	'original', q{
	CREATE ROLE backup LOGIN BYPASSRLS IN ROLE pg_read_all_data;
	CREATE ROLE reader LOGIN IN ROLE pg_read_all_data;
	GRANT SELECT ON work.done TO alice});

sub dump_as
{
	my ($role, @options) = @_;
	return [ 'pg_dump', '--no-sync', "--username=$role", @options, 'original' ];
}

command_fails_like(dump_as($_), qr/row-level security/, "$_ gets an error, not a dump with rows missing")
  for qw(alice reader);

my ($own_rows) = run_command(dump_as('alice', '--enable-row-security'));
like($own_rows, qr/\tbeat\t.*\talice\t/, "--enable-row-security dumps a role's own rows");
unlike($own_rows, qr/\tbob\t/, "and no other's");

my ($without_rows, $errors) = run_command(dump_as('alice', '--exclude-table-data=recur.*'));
is($errors, '', '--exclude-table-data dumps the rest');
like($without_rows, qr/COPY work\.done/, 'with its data');
unlike($without_rows, qr/COPY recur\./, 'and without schedules and jobs');

$node->safe_psql('original', 'REVOKE USAGE ON SCHEMA recur FROM PUBLIC');
command_like(dump_as('alice', '--exclude-schema=recur'), qr/COPY work\.done/, '--exclude-schema needs no USAGE');

$node->safe_psql('original', 'GRANT USAGE ON SCHEMA recur TO PUBLIC; REVOKE SELECT ON work.done FROM alice');
command_ok(dump_as('backup', '--format=custom', "--file=$folder/all"), 'BYPASSRLS with pg_read_all_data dumps all');

# The recipe in docs/backup.md.
$node->safe_psql('postgres', 'CREATE DATABASE quiet; ALTER DATABASE quiet SET recur.enabled = off');
command_ok([ 'pg_restore', '--dbname=quiet', "$folder/all" ], 'a restore into a database that is turned off');
let_time_pass($node);
is(contents($node, 'quiet'), $original, 'has every row, and runs nothing');
$node->safe_psql('postgres', 'ALTER DATABASE quiet RESET recur.enabled');
goes_on_ok($node, 'quiet', 'turned on');

$node->safe_psql('postgres', 'DROP DATABASE quiet; CREATE DATABASE tenant OWNER alice');
$node->safe_psql('tenant', 'CREATE EXTENSION pg_recur; GRANT USAGE ON SCHEMA recur TO alice');
command_fails_like(
	[ 'pg_restore', '--username=alice', '--data-only', '--dbname=tenant', "$folder/all" ],
	qr/permission denied for table jobs/,
	"a database's owner cannot restore jobs");

# As in another cluster: alice has another OID, and bob is not there.
$node->safe_psql(
	'postgres', q{
	DROP DATABASE original;
	DROP DATABASE tenant;
	DROP ROLE alice, bob;
	CREATE ROLE alice LOGIN;
	CREATE DATABASE moved;
	ALTER DATABASE moved SET recur.enabled = off});
command_ok([ 'pg_restore', '--dbname=moved', "$folder/all" ], 'a restore that lacks an owner');
my $moved = $original =~ s/,bob,/,"bob (missing)",/gr;
is(contents($node, 'moved'), $moved, "has every row, and says whose owner is missing");

$node->safe_psql(
	'postgres', q{
	CREATE ROLE bob LOGIN;
	CREATE DATABASE again;
	ALTER DATABASE again SET recur.enabled = off});
run_log([ 'pg_dump', '--no-sync', '--format=custom', "--file=$folder/moved", 'moved' ]);
run_log([ 'pg_restore', '--dbname=again', "$folder/moved" ]);
is(contents($node, 'again'), $moved, 'a later role of that name gets nothing, even by another dump');

$node->safe_psql('postgres', 'ALTER DATABASE moved RESET recur.enabled');
my $bobs_job = q{FROM recur.jobs WHERE unique_key = 'due' AND handler IS NOT NULL};
wait_for_value(
	$node, "SELECT state, last_error $bobs_job",
	'failed|the role that owns the job does not exist',
	"the missing owner's job fails with the reason",
	db => 'moved');

# The recipe in docs/backup.md.
$node->safe_psql(
	'moved', qq{
	BEGIN;
	UPDATE recur.schedules SET owner = 'bob' WHERE owner = 'bob (missing)';
	UPDATE recur.jobs SET owner = 'bob' WHERE owner = 'bob (missing)';
	UPDATE recur.skips SET owner = 'bob' WHERE owner = 'bob (missing)';
	COMMIT;
	SET ROLE bob;
	SELECT recur.retry(id) $bobs_job});
wait_until($node, "SELECT state = 'succeeded' $bobs_job", 'a superuser can hand the rows over', db => 'moved');
goes_on_ok($node, 'moved', 'moved');

done_testing();
