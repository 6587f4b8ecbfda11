# A server whose extension pg_cron is the alias. Other tests share the server's files, and may need
# the real pg_cron. So the alias goes under a root of its own, beside links to the rest.
package CronAlias;

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use Exporter qw(import);
use File::Basename qw(dirname);
use File::Path qw(make_path);
use PostgreSQL::Test::Utils;
use RecurTest;

our @EXPORT = qw(alias_folder make_alias new_alias_node);

my ($bindir, $libdir, $sharedir) = map { (run_command([ 'pg_config', $_ ]))[0] } qw(--bindir --pkglibdir --sharedir);
my $root;

# The folder of extension files, at first with none of pg_cron's.
sub alias_folder
{
	return "$root$sharedir/extension" if $root;
	$root = abs_path(PostgreSQL::Test::Utils::tempdir());
	make_path(map { dirname("$root$_") } $bindir, $libdir, $sharedir);
	system_or_bail('cp', '-R', $bindir, "$root$bindir");
	system_or_bail('cp', '-Rs', $_, "$root$_") for grep { !-e "$root$_" } $libdir, $sharedir;
	unlink glob "$root$sharedir/extension/pg_cron*";
	return alias_folder();
}

# The command that does 'install' or 'uninstall'. pg_recur itself is installed already.
sub make_alias
{
	my ($action) = @_;
	alias_folder();
	return [ 'make', '-C', $ENV{RECUR_SOURCE_DIR} // '.', '--old-file=install', 'PG_CONFIG=pg_config', "DESTDIR=$root", "$action-pg-cron-alias" ];
}

# As new_node. Nothing if this server cannot be pointed at other extension files: it finds them from
# where its program is, unless its packager has fixed their place.
sub new_alias_node
{
	my ($name, %options) = @_;
	system_or_bail(@{ make_alias('install') });
	my $is_relocatable = (run_command([ "$root$bindir/pg_config", '--sharedir' ]))[0] eq "$root$sharedir";
	my $node = new_node($name, %options, install_path => $is_relocatable ? dirname("$root$bindir") : undef);
	return $node if $is_relocatable;
	return if $node->pg_version < 18;
	$node->append_conf('postgresql.conf', "extension_control_path = '$root$sharedir'");
	return $node;
}

1;
