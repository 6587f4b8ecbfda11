# make install-pg-cron-alias, and the extension named pg_cron that it installs.
use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use File::Basename qw(dirname);
use File::Path qw(make_path);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

# Other tests share the server's files, and may need the real pg_cron. So the alias goes under a root
# of its own, beside links to the rest.
my ($bindir, $libdir, $sharedir) = map { (run_command([ 'pg_config', $_ ]))[0] } qw(--bindir --pkglibdir --sharedir);
my $root = abs_path(PostgreSQL::Test::Utils::tempdir());
make_path(map { dirname("$root$_") } $bindir, $libdir, $sharedir);
system_or_bail('cp', '-R', $bindir, "$root$bindir");
system_or_bail('cp', '-Rs', $_, "$root$_") for grep { !-e "$root$_" } $libdir, $sharedir;
my $control = "$root$sharedir/extension/pg_cron.control";
unlink glob "$root$sharedir/extension/pg_cron*";

# pg_recur itself is installed already.
my @make = ('make', '-C', $ENV{RECUR_SOURCE_DIR} // '.', '--old-file=install', 'PG_CONFIG=pg_config', "DESTDIR=$root");

append_to_file($control, "comment = 'Job scheduler for PostgreSQL'\n");
command_fails_like([ @make, "$_-pg-cron-alias" ], qr/belongs to the real pg_cron/, "$_ refuses a real pg_cron") for qw(install uninstall);
like(slurp_file($control), qr/Job scheduler/, 'and leaves it alone');
unlink $control;
command_ok([ @make, 'install-pg-cron-alias' ], "install, $_") for 'once', 'and again';

# A server finds its files from where its program is, unless its packager has fixed their place.
my $is_relocatable = (run_command([ "$root$bindir/pg_config", '--sharedir' ]))[0] eq "$root$sharedir";
my $node = new_node('main', install_path => $is_relocatable ? dirname("$root$bindir") : undef);
SKIP:
{
	skip 'this server cannot be pointed at other extension files', 1 unless $is_relocatable || $node->pg_version >= 18;
	$node->append_conf('postgresql.conf', "extension_control_path = '$root$sharedir'") unless $is_relocatable;
	$node->start;

	my $extensions = q{SELECT string_agg(extname, ' ' ORDER BY extname) FROM pg_extension WHERE extname <> 'plpgsql'};
	my $all = 'pg_cron pg_recur pg_recur_cron';
	is(sql($node, "BEGIN; CREATE SCHEMA extensions; $_; $extensions"), $all, $_)
	  for 'CREATE EXTENSION pg_cron', 'CREATE EXTENSION pg_cron WITH SCHEMA extensions CASCADE',
	  'CREATE EXTENSION pg_recur_cron CASCADE; CREATE EXTENSION pg_cron';

	sql($node, 'CREATE ROLE alice LOGIN; GRANT CREATE ON DATABASE postgres TO alice; CREATE DATABASE restored');
	like(error_as($node, 'alice', 'CREATE EXTENSION pg_cron'), qr/Must be superuser/, 'it takes a superuser');

	my $migration = q{
		CREATE EXTENSION IF NOT EXISTS pg_cron WITH SCHEMA pg_catalog;
		GRANT USAGE ON SCHEMA cron TO alice;
		DO $$ BEGIN
		    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_cron') THEN
		        PERFORM cron.schedule('often', '1 second', 'SELECT 1');
		    END IF;
		END $$;
		SELECT jobname FROM cron.job};
	is(sql($node, $migration), 'often', "an old migration runs $_") for 'once', 'and again';
	wait_until($node, q{SELECT count(*) > 0 FROM cron.job_run_details WHERE status = 'succeeded'}, 'its job fires');
	like(error_as($node, undef, 'SELECT recur.import_pg_cron()'), qr/pg_cron is not installed/, 'there is nothing to import');
	is(sql($node, 'SELECT count(*) FROM recur.pg_cron_doubles()'), 0, 'and no job counts as running twice');

	my $dump = $node->basedir . '/dump';
	$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'a dump');
	$node->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=restored', $dump ], 'restores');
	is(sql($node, "$extensions; SELECT jobname FROM cron.job", db => 'restored'), "$all\noften", 'with all three');

	like(error_as($node, undef, 'DROP EXTENSION pg_recur_cron'), qr/extension pg_cron depends on/, 'the alias depends on pg_recur_cron');
	is(sql($node, "DROP EXTENSION pg_cron; $extensions"), 'pg_recur pg_recur_cron', 'and is dropped alone');
	$node->stop;
}

command_ok([ @make, 'uninstall-pg-cron-alias' ], 'uninstall');
is_deeply([ glob "$root$sharedir/extension/pg_cron*" ], [], 'removes its files');

done_testing();
