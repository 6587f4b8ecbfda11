# From PostgreSQL 18 on, the files may be in a folder of their own, as CloudNativePG mounts them.
# The server in $RECUR_BARE_BINDIR has none of them.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use File::Path qw(make_path);
use IO::Socket::INET;
use PostgreSQL::Test::Utils;
use RecurTest;
use RecurUpdate;
use Test::More;

sub pg_config { return (run_command([ 'pg_config', @_ ]))[0] }

plan skip_all => 'extension_control_path needs PostgreSQL 18' if (pg_config('--version') =~ /(\d+)/)[0] < 18;
my $bindir = $ENV{RECUR_BARE_BINDIR} or plan skip_all => 'needs a server without pg_recur, which scripts/test provides';

my $mount = PostgreSQL::Test::Utils::tempdir;
make_path("$mount/lib", "$mount/share/extension");
system_or_bail('cp', glob(pg_config('--pkglibdir') . '/pg_recur*'), "$mount/lib");
system_or_bail('cp', glob(pg_config('--sharedir') . '/extension/pg_recur*'), "$mount/share/extension");

my $node = start_node('main', extension => 0, preload => 0, install_path => dirname($bindir));
like(error_as($node, undef, 'CREATE EXTENSION pg_recur'), qr/is not available/, 'the server has no pg_recur of its own');

# The earlier release's objects are made while nothing can update them.
$node->append_conf('postgresql.conf', "extension_control_path = '\$system:$mount/share'\ndynamic_library_path = '\$libdir:$mount/lib'");
$node->restart;
sql($node, "CREATE EXTENSION pg_recur VERSION '$RELEASES[-1]'; CREATE EXTENSION pg_recur_cron VERSION '$RELEASES[-1]'");
$node->append_conf('postgresql.conf', q{shared_preload_libraries = 'pg_recur'});
$node->restart;
wait_for_update($node, 'postgres', 'the extension and its companion update themselves from the folder');
is(run_once($node, 'SELECT 1'), 'succeeded', 'a job runs');

sql($node, q{SELECT cron.schedule('beat', '1 second', 'SELECT 1')});
wait_until($node, q{SELECT count(*) > 0 FROM cron.job_run_details WHERE status = 'succeeded'}, "so does one of pg_cron's interface");

SKIP:
{
	skip 'pg_recur_http was not built', 1 unless library_is_installed('pg_recur_http');
	my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 1, Timeout => $PostgreSQL::Test::Utils::timeout_default)
	  or die "cannot listen: $!";
	my $port = $listener->sockport;
	sql($node, qq{
		CREATE EXTENSION pg_recur_http;
		CREATE SERVER own FOREIGN DATA WRAPPER recur_http OPTIONS (url 'http://127.0.0.1:$port', method 'GET')});
	my $id = enqueue($node, undef, q{queue => 'http:own'});
	my $client = $listener->accept or die 'no request has come';
	1 while <$client> =~ /\S/;
	print $client "HTTP/1.1 204 No Content\r\n\r\n";
	is(outcome($node, $id), 'succeeded', 'and an HTTP job');
}

$node->stop;
done_testing();
