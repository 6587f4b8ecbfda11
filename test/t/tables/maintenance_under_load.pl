# What a DBA does to keep tables in shape, done to ours under load, loses and doubles nothing.
#
# Packages: postgresql-PGVERSION-repack
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurLoad;
use RecurTest;
use Test::More;

my $node = start_node('main', conf => [ 'allow_in_place_tablespaces = on', 'wal_level = logical' ]);
create_load($node, 'postgres');
sql($node, q{CREATE TABLESPACE spare LOCATION ''});

# A plain REINDEX of recur.jobs is left out. It can deadlock with a transaction that reads the table
# and then writes it, as some of these jobs do, and docs/updating.md says so.
my $load = start_load($node, 'postgres');
for my $statements (
	[ map { "REINDEX TABLE CONCURRENTLY recur.$_" } (qw(schedules jobs)) x 3 ],
	[
		'CREATE INDEX CONCURRENTLY by_payload ON recur.jobs USING gin (payload)',
		'CREATE INDEX CONCURRENTLY by_command ON recur.jobs (lower(command)) WHERE attempt > 0',
		'CREATE PUBLICATION everything FOR TABLE recur.jobs, recur.schedules'
	],
	[
		'VACUUM FULL recur.jobs, recur.schedules',
		'CLUSTER recur.jobs USING jobs_pkey',
		'REINDEX TABLE recur.schedules',
		'ALTER TABLE recur.jobs SET TABLESPACE spare, SET (fillfactor = 70)',
		'DROP INDEX CONCURRENTLY recur.by_payload'
	])
{
	is(error_as($node, undef, $_), '', $_) for @$statements;
	$load->wait_for_progress;
}
$load->finish_ok('beside maintenance');
is( sql($node, q{
		SET enable_seqscan = off;
		SELECT count(*) = (SELECT count(*) FROM recur.jobs WHERE command LIKE 'SELECT FROM%')
		FROM recur.jobs WHERE lower(command) BETWEEN 'select from' AND 'select g' AND attempt > 0}),
	't', "a DBA's index has the new rows");

SKIP:
{
	skip 'pg_repack is not installed', 1 unless library_is_installed('pg_repack');
	sql($node, 'CREATE EXTENSION pg_repack; CREATE TABLE work (id integer PRIMARY KEY)');
	my @repack = ('pg_repack', '--no-kill-backend', '--host' => $node->host, '--port' => $node->port, '--dbname=postgres');
	my $storage = q{SELECT pg_relation_filenode('work')};

	$load = start_load($node, 'postgres');
	for my $choice ([], ['--table=recur.jobs'])
	{
		my (undef, $messages) = run_command([ @repack, @$choice ]);
		like($messages, qr/cannot add a trigger to recur\..*--exclude-extension=pg_recur/s, "pg_repack @$choice is told what to do");
	}
	my $before = sql($node, $storage);
	command_ok([ @repack, '--exclude-extension=pg_recur' ], 'which works');
	isnt(sql($node, $storage), $before, 'and repacks the other tables');
	run_command([ @repack, '--table=recur.jobs', '--only-indexes' ]);
	$load->wait_for_progress;
	$load->finish_ok('beside pg_repack');
}

is(sql($node, 'SELECT problem FROM recur.table_problems()'), '', 'the tables are sound');
unlike(slurp_file($node->logfile), qr/background worker .* exited with exit code 1|terminated by signal/, 'and no worker has failed');

$node->stop;
done_testing();
