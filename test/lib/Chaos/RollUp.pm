# Two roll-ups by recur.new_rows, one of them in a step, beside writers that commit late, roll back,
# use savepoints and COPY, and write partitions directly. At the end each equals a recount.
#
# The late writers are jobs and prepared transactions, since those outlast a crash. The server needs
# max_prepared_transactions of 2 or more.
package Chaos::RollUp;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

sub create
{
	return shift->query(
		q{
		CREATE TABLE clicks (id bigserial, kind integer) PARTITION BY LIST (kind);
		CREATE TABLE clicks_0 PARTITION OF clicks FOR VALUES IN (0);
		CREATE TABLE clicks_other PARTITION OF clicks DEFAULT;
		CREATE INDEX ON clicks (id);
		CREATE TABLE click_counts (schedule_name text, kind integer, n bigint, ids numeric);
		CREATE PROCEDURE count_clicks() LANGUAGE sql AS $$
			INSERT INTO click_counts
			SELECT (SELECT schedule_name FROM recur.current_job()), kind, count(*), sum(id)
			FROM recur.new_rows(NULL::clicks) GROUP BY kind;
			SELECT pg_advisory_xact_lock_shared(1)
		$$;
		SELECT recur.schedule(name, '* * * * * *', command, new_rows_of => 'clicks', catch_up => 'backfill',
			max_backfill => 10000, max_attempts => 10000, retry_delay => '0', starts_at => date_trunc('second', now()))
		FROM (VALUES ('clicks', 'CALL count_clicks()'),
		             ('clicks in a step', $$SELECT recur.step('count', 'CALL count_clicks()')$$)) AS each (name, command)});
}

sub feed
{
	my ($self) = @_;
	my $jump = ++$self->{feeds} == 3 ? q{DO $$ BEGIN PERFORM setval('clicks_id_seq', nextval('clicks_id_seq') + 1000000000000); END $$;} : '';
	return "$jump\n" . <<'SQL';
SELECT recur.enqueue('INSERT INTO clicks (kind) VALUES (7); SELECT pg_sleep(0.02)', max_attempts => 10000, retry_delay => '0');
INSERT INTO clicks (kind) SELECT n % 5 FROM generate_series(1, 50) n;
BEGIN; INSERT INTO clicks (kind) VALUES (1); ROLLBACK;
BEGIN; SAVEPOINT s; INSERT INTO clicks (kind) VALUES (2); ROLLBACK TO s; INSERT INTO clicks_0 (kind) VALUES (0); COMMIT;
COPY clicks (kind) FROM STDIN;
3
4
\.
SQL
}

# Each round leaves a writer open, with a row that has committed behind it, and ends the older ones.
sub work
{
	return <<'SQL';
SELECT format('%s PREPARED %L', CASE WHEN random() < 0.8 THEN 'COMMIT' ELSE 'ROLLBACK' END, gid)
FROM pg_prepared_xacts WHERE gid = 'clicks' AND prepared < now() - interval '100 ms' \gexec
SELECT unnest(ARRAY['BEGIN', 'INSERT INTO clicks_other (kind) VALUES (5)', 'PREPARE TRANSACTION ''clicks''',
                    'INSERT INTO clicks (kind) VALUES (6)'])
WHERE NOT EXISTS (SELECT FROM pg_prepared_xacts WHERE gid = 'clicks') \gexec
SQL
}

sub check
{
	my ($self) = @_;
	$self->query(q{SELECT 'COMMIT PREPARED ''clicks''' FROM pg_prepared_xacts WHERE gid = 'clicks' \gexec});
	RecurTest::wait_until($self->{node},
		q{SELECT min(bookmark) = (SELECT max(id) FROM clicks) FROM recur.schedules WHERE new_rows_of IS NOT NULL});
	my $recount = 'SELECT kind, count(*), sum(id) FROM clicks GROUP BY kind';
	for my $name ('clicks', 'clicks in a step')
	{
		my $counts = "SELECT kind, sum(n), sum(ids) FROM click_counts WHERE schedule_name = '$name' GROUP BY kind";
		$self->no_rows_ok("($counts EXCEPT $recount) UNION ALL ($recount EXCEPT $counts)", "new rows: the roll-up \"$name\" equals a recount");
	}
	Test::More::note($self->query('SELECT count(*) FROM clicks'), ' rows in clicks');
	return;
}

1;
