# A shutdown does not wait for running jobs, and only an unclean one costs them an attempt.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
$node->safe_psql(
	'postgres', q{
	CREATE TABLE gate ();
	CREATE TABLE done (job_id bigint);
	CREATE PROCEDURE wait_for_gate() LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO done SELECT id FROM recur.current_job();
		WHILE NOT EXISTS (TABLE gate) LOOP
			PERFORM pg_sleep(0.1);
		END LOOP;
	END $$;
	CREATE PROCEDURE wait_stubbornly() LANGUAGE plpgsql AS $$
	BEGIN
		LOOP
			BEGIN
				CALL wait_for_gate();
				RETURN;
			EXCEPTION WHEN query_canceled OR others THEN
			END;
		END LOOP;
	END $$;

	SELECT recur.enqueue('CALL wait_for_gate()', max_attempts => 2, retry_delay => '0');
	SELECT recur.enqueue('CALL wait_stubbornly()', max_attempts => 2, retry_delay => '0');
	SELECT recur.schedule('yearly', '0 0 1 1 *', 'CALL wait_for_gate()', max_attempts => 2,
		retry_delay => '0', starts_at => now() - interval '1 year')});

sub attempts_once_all_run
{
	my ($count) = @_;
	wait_for_value($node,
		q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_recur executor' AND wait_event = 'PgSleep'},
		$count // 3);
	return $node->safe_psql('postgres', 'SELECT DISTINCT state, attempt FROM recur.jobs ORDER BY 1');
}

sub errors
{
	return $node->safe_psql('postgres', 'SELECT attempt, sqlstate, count(*) FROM recur.job_errors GROUP BY 1, 2');
}

# The jobs cannot end before the gate opens, so a shutdown that waited for them would time out.
sub shut_down_and_start
{
	my ($mode) = @_;
	ok($node->stop($mode, fail_ok => 1), "a $mode shutdown ends while jobs run") or die;
	$node->start;
	return;
}

is(attempts_once_all_run(), 'running|1', 'the jobs are on their first attempt');

for my $mode (qw(fast smart))
{
	shut_down_and_start($mode);
	is(attempts_once_all_run(), 'running|1', 'it costs no attempt');
	is(errors(), '', 'it records no error');
}

shut_down_and_start('immediate');
is(attempts_once_all_run(1), "pending|1\nrunning|2", 'it costs an attempt, and the jobs run one at a time');
is(errors(), '1|57P02|3', 'it is recorded as a crash');

# With no crash on record, they run together again.
$node->safe_psql('postgres', 'DELETE FROM recur.job_errors');
attempts_once_all_run();
$node->safe_psql('postgres', q{SELECT recur.unschedule('yearly')});
shut_down_and_start('fast');
is(attempts_once_all_run(), 'running|2', 'a job gets its attempt back, also its last or one whose schedule is gone');

$node->safe_psql('postgres', 'INSERT INTO gate DEFAULT VALUES');
wait_until($node, q{SELECT bool_and(state = 'succeeded') FROM recur.jobs}, 'the jobs succeed');
is($node->safe_psql('postgres', 'SELECT count(*), count(DISTINCT job_id) FROM done'),
	'3|3', 'each took effect once');

$node->stop;
done_testing();
