# A job's statements share one transaction until something commits, and the last one marks the job.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql(
	$node, q{
	CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
	CREATE TABLE other (n int PRIMARY KEY);
	SET client_min_messages = error;
	CREATE SUBSCRIPTION s CONNECTION 'dbname=none' PUBLICATION p WITH (connect = false);
	CREATE PROCEDURE add(n int) BEGIN ATOMIC INSERT INTO t VALUES (n); END});

# In a command, +n inserts n. Each case gives the outcome and what was stored.
for my $case (
	[ '+1; +2', 'succeeded', '1 2' ],
	[ '+1; SELECT 1/0', 'failed 22012', '' ],
	[ '+1; CALL add(2); DO $$ BEGIN +3; END $$; ANALYZE t; SELECT 1/0', 'failed 22012', '' ],
	[ '+1; REINDEX (CONCURRENTLY false) TABLE other; ALTER SUBSCRIPTION s DISABLE; SELECT 1/0', 'failed 22012', '' ],
	[ '+1; COMMIT; +2; SELECT 1/0', 'failed 22012', '1' ],
	[ '+1; VACUUM t; +2; SELECT 1/0', 'failed 22012', '1' ],
	[ '+1; DO $$ BEGIN +2; COMMIT; +3; END $$; SELECT 1/0', 'failed 22012', '1 2' ],
	[ 'DO $$ BEGIN +1; ROLLBACK; +2; END $$', 'succeeded', '2' ],
	[ 'BEGIN; +1; COMMIT', 'succeeded', '1' ],
	[ 'start transaction; +1; end; ; -- done', 'succeeded', '1' ],
	[ 'BEGIN; +1; COMMIT; BEGIN; +2; ROLLBACK', 'succeeded', '1' ],
	[ '+1; ROLLBACK; +2', 'succeeded', '2' ],
	[ 'BEGIN; +1; SAVEPOINT s; +2; ROLLBACK TO s; +3; COMMIT', 'succeeded', '1 3' ],
	[ 'BEGIN; +1; COMMIT AND CHAIN; +2; COMMIT', 'succeeded', '1 2' ],
	[ 'BEGIN; CALL add(1); COMMIT', 'succeeded', '1' ],

	# A BEGIN left open.
	[ 'BEGIN; +1', 'failed 25001', '' ],
	[ '+1; BEGIN; +2', 'failed 25001', '' ],
	[ 'BEGIN; +1; SAVEPOINT s; +2', 'failed 25001', '' ],
	[ 'BEGIN; +1; COMMIT AND CHAIN', 'failed 25001', '1' ],

	# What a client could not do either.
	[ 'BEGIN; +1; VACUUM t; COMMIT', 'failed 25001', '' ],
	[ 'BEGIN; +1; DO $$ BEGIN COMMIT; END $$; COMMIT', 'failed 2D000', '' ],
	[ '+1; SAVEPOINT s', 'failed 25P01', '' ],
	[ '+1; DO $$ BEGIN COPY t TO STDOUT; END $$', 'failed 0A000', '' ],

	# Failures that only the commit finds.
	[ '+1; +1', 'failed 23505', '' ],
	[ 'BEGIN; +1; +1; COMMIT', 'failed 23505', '' ],
	[ 'BEGIN; +1; SAVEPOINT s; +1; COMMIT', 'failed 23505', '' ],
	[ '+1; DECLARE c CURSOR WITH HOLD FOR SELECT 1 / (n - 1) FROM t', 'failed 22012', '' ],

	# Statements that want a transaction block have one.
	[ 'LOCK t; +1', 'succeeded', '1' ],
	[ q{SET LOCAL regress.n = 7; INSERT INTO t VALUES (current_setting('regress.n')::int)}, 'succeeded', '7' ],
	[ '+1; DECLARE c CURSOR FOR SELECT n FROM t FOR UPDATE; FETCH c; UPDATE t SET n = 2 WHERE CURRENT OF c', 'succeeded', '2' ])
{
	my ($command, $outcome, $stored) = @$case;
	is( run_once($node, $command =~ s/\+(\d)/INSERT INTO t VALUES ($1)/gr) . ': '
		  . sql($node, q{WITH gone AS (DELETE FROM t RETURNING n) SELECT string_agg(n::text, ' ' ORDER BY n) FROM gone}),
		"$outcome: $stored", $command);
}

for my $command ('INSERT INTO t VALUES (1)', 'BEGIN; INSERT INTO t VALUES (2); COMMIT', 'VACUUM t; CALL add(3)')
{
	my $id = enqueue($node, $command);
	outcome($node, $id);
	is(sql($node, "SELECT count(*) FROM t, recur.jobs j WHERE t.xmin = j.xmin AND id = $id AND state = 'succeeded'"),
		1, "one transaction stores the effect and the mark of: $command");
}

done_testing();
