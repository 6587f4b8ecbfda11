# pg_upgrade keeps every row and runs no job, and the new server carries on.
# The old server is the one in $RECUR_OLD_BINDIR, or else this version.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use RecurBackup;
use RecurTest;
use Test::More;

my ($new_bindir) = run_command([ 'pg_config', '--bindir' ]);
my $old_bindir = $ENV{RECUR_OLD_BINDIR} // $new_bindir;

# Both clusters must agree on these, and the defaults differ between versions.
my $init = { extra => [ '--data-checksums', '--encoding=UTF8', '--no-locale' ] };
my $old = start_node('old', init => $init, extension => 0, install_path => dirname($old_bindir));
my $new = new_node('new', init => $init);
note 'from ' . $old->pg_version . ' to ' . $new->pg_version;

fill_database($old, 'app');
$old->safe_psql(
	'app', q{
	ALTER ROLE bob RENAME TO robert;
	UPDATE work.done SET who = 'robert' WHERE who = 'bob';
	CREATE ROLE gone LOGIN;
	SET ROLE gone;
	SELECT recur.enqueue('SELECT work.run()', max_attempts => 1, unique_key => 'orphan');
	RESET ROLE;
	DROP ROLE gone});

# 15.20 notes a version on every table's columns, which a pg_dump from before it cannot carry over.
$old->safe_psql('app', q{UPDATE pg_attribute SET attoptions = NULL WHERE attoptions[1] LIKE 'pg\_attver=%'})
  if $old_bindir ne $new_bindir;
my $before = contents($old, 'app');

# The servers that pg_upgrade starts have the workers enabled. Only the test's own do not.
$old->append_conf('postgresql.conf', 'recur.enabled = off');
$old->restart;
$old->safe_psql('postgres', 'ALTER DATABASE app RESET recur.enabled');
$old->stop;
$old->append_conf('postgresql.conf', 'recur.enabled = on');

chdir PostgreSQL::Test::Utils::tempdir or die "cannot change directory: $!";
command_ok(
	[
		'pg_upgrade', '--no-sync',
		'--old-bindir' => $old_bindir,
		'--new-bindir' => $new_bindir,
		'--old-datadir' => $old->data_dir,
		'--new-datadir' => $new->data_dir,
		'--old-port' => $old->port,
		'--new-port' => $new->port,
		'--socketdir' => $new->host
	],
	'pg_upgrade succeeds with the library preloaded')
  or diag map { slurp_file($_) =~ /^(pg_restore: error.*)/ms } glob $new->data_dir . '/pg_upgrade_output.d/*/log/*';
chdir '/' or die "cannot change directory: $!";

$new->append_conf('postgresql.conf', 'recur.enabled = off');
$new->start;
is(contents($new, 'app'), $before, 'every row is as it was');
like(($new->psql('app', 'SET ROLE alice; DELETE FROM recur.jobs'))[2], qr/permission denied/, 'and as protected');
is($new->safe_psql('app', 'SET ROLE robert; SELECT DISTINCT owner FROM recur.jobs'), 'robert', 'and as private');

$new->append_conf('postgresql.conf', 'recur.enabled = on');
$new->reload;
goes_on_ok($new, 'app', 'upgraded');
wait_for_value(
	$new, q{SELECT state, last_error FROM recur.jobs WHERE unique_key = 'orphan'},
	'failed|the role that owns the job does not exist',
	"a dropped role's job goes to nobody",
	db => 'app');

my ($dump) = run_command([ 'pg_dump', '--no-sync', '--dbname', $new->connstr('app') ]);
like($dump, qr/^COPY recur\.$_ /m, "recur.$_ is still dumped") for qw(schedules jobs job_errors skips);

done_testing();
