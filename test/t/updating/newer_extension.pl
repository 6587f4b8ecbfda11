# Where the extension is newer than the library, calls say so, and the launcher starts no more workers.
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

# At this level the postmaster logs each worker that it starts.
my $node = start_node('main', conf => [ 'log_min_messages = debug1', 'max_worker_processes = 16' ]);
my $beat = q{SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1')};
sql($node, "$beat; CREATE DATABASE newer");

sub check_that_it_fires
{
	my ($database, @name) = @_;
	my $now = sql($node, 'SELECT now()');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until($node,
		"SELECT count(*) >= 2 FROM recur.jobs WHERE state = 'succeeded' AND scheduled_for > '$now'",
		@name, db => $database);
}

sub make_it_newer
{
	sql($node, q{UPDATE pg_extension SET extversion = '99.0.0' WHERE extname = 'pg_recur'}, db => 'newer');
	my $position = log_position($node);
	$node->restart;
	wait_for_log($node, qr/runs no jobs in database "newer"/, $position);
	check_that_it_fires('postgres');
	return;
}

sql($node, "CREATE EXTENSION pg_recur; $beat; SELECT recur.enqueue('SELECT 1', run_at => now() + '1 s')", db => 'newer');
my $version = sql($node, q{SELECT extversion FROM pg_extension WHERE extname = 'pg_recur'});
make_it_newer();
my $both = qr/99\.0\.0.*\Q$version\E/;
like(error_as($node, undef, "SELECT recur.$_", db => 'newer'), qr/ERROR: .*$both/, "$_ names both versions")
  for q{enqueue('SELECT 1')}, q{pause('beat')}, q{claim('mail')}, 'tick()';
like(sql($node, q{SELECT ok, detail FROM recur.health() WHERE name = 'version'}, db => 'newer'), qr/^f\|.*$both/, 'so does health()');
my $position = log_position($node);
check_that_it_fires('postgres', 'another database goes on');
unlike(
	slurp_file($node->logfile, $position),
	qr/starting background worker process "pg_recur scheduler|runs no jobs/,
	'meanwhile no scheduler is started, and nothing more is logged');

sql($node, "UPDATE pg_extension SET extversion = '$version' WHERE extname = 'pg_recur'", db => 'newer');
$node->reload;
check_that_it_fires('newer', 'a reload makes the launcher look again');

make_it_newer();
sql($node, 'DROP EXTENSION pg_recur', db => 'newer');
sql($node, "CREATE EXTENSION pg_recur; $beat", db => 'newer');
check_that_it_fires('newer', 'and so does installing the extension anew');

$node->stop;
done_testing();
