# A template, or a database that takes no connections, runs no jobs. Its copies do.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
my $work = q{
	SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1');
	SELECT recur.enqueue('SELECT 1')};
$node->safe_psql('postgres', $work);

# Returns once a database that does run jobs has had two occurrences.
sub let_time_pass
{
	my $now = $node->safe_psql('postgres', 'SELECT now()');
	wait_until($node, "SELECT count(*) >= 2 FROM recur.jobs WHERE state = 'succeeded' AND scheduled_for > '$now'");
	return;
}

sub check_that_it_fires
{
	my ($database, $name) = @_;
	my $now = $node->safe_psql('postgres', 'SELECT now()');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until(
		$node, qq{
		SELECT bool_or(state = 'succeeded' AND scheduled_for > '$now')
			AND bool_and(state = 'succeeded' OR schedule_id IS NOT NULL) FROM recur.jobs},
		$name, db => $database);
}

$node->safe_psql('template1', "CREATE EXTENSION pg_recur; $work");
let_time_pass();
is($node->safe_psql('template1', 'SELECT state FROM recur.jobs'), 'pending', 'template1 runs nothing');

$node->safe_psql('postgres', 'CREATE DATABASE copy');
check_that_it_fires('copy', 'a copy of it runs the schedule and the job');

for my $change ([ 'IS_TEMPLATE', 'true', 'false' ], [ 'ALLOW_CONNECTIONS', 'false', 'true' ])
{
	my ($option, $closed, $open) = @$change;
	$node->safe_psql('postgres', "ALTER DATABASE copy $option $closed");
	wait_until($node, q{SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = 'copy'});
	my $from = $node->safe_psql('postgres', 'SELECT now()');
	let_time_pass();
	my $until = $node->safe_psql('postgres', "SELECT now(); ALTER DATABASE copy $option $open");
	check_that_it_fires('copy', "it goes on at $option $open");
	is($node->safe_psql('copy', "SELECT id FROM recur.jobs WHERE started_at BETWEEN '$from' AND '$until'"),
		'', "it ran nothing under $option $closed");
}

$node->stop;
done_testing();
