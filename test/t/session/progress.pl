# recur.running shows how far each job has got, before it commits, to those who may see the job.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
add_roles($node, qw(app other member monitor));
sql(
	$node, qq{
	GRANT app TO member; GRANT pg_monitor TO monitor;
	CREATE FUNCTION wait_all(jsonb[]) RETURNS void LANGUAGE plpgsql AS \$\$ BEGIN RAISE NOTICE 'all'; EXECUTE '$GATE'; END \$\$;
	CREATE FUNCTION report_all(jsonb[]) RETURNS void LANGUAGE sql AS 'SELECT recur.progress(1)';
	CREATE FUNCTION as_other() RETURNS void SECURITY DEFINER LANGUAGE sql AS 'SELECT recur.progress(1)';
	ALTER FUNCTION as_other OWNER TO other;
	CREATE DATABASE elsewhere});
sql($node, 'CREATE EXTENSION pg_recur', db => 'elsewhere');

my $reported = 'SELECT done, total, note, last_message FROM recur.running';

# Runs $check while a job of app's stands at the gate, after its command.
sub during
{
	my ($command, $check) = @_;
	my $gate = close_gate($node);
	my $id = enqueue_as($node, 'app', "$command; $GATE");
	wait_at_gate($node);
	$check->($id);
	$gate->quit;
	return outcome($node, $id);
}

during(
	q{SELECT recur.progress(1, 9, 'a'); SELECT recur.progress(3, 10, 'copying'); DO $$ BEGIN RAISE NOTICE 'x'; RAISE WARNING 'y'; END $$},
	sub {
		my ($id) = @_;
		is(sql_as($node, $_, $reported), '3|10|copying|y', "$_ sees the latest progress and message") for qw(app member monitor);
		is( sql(
				$node, q{
				SELECT job_id, r.attempt, r.started_at = j.started_at, wait_event
				FROM recur.running r JOIN pg_stat_activity USING (pid) JOIN recur.jobs j ON id = job_id}),
			"$id|1|t|advisory",
			'with the job and its process');
		is(sql_as($node, 'other', "SELECT count(*) FROM recur.$_"), 0, "another role sees nothing in $_") for 'running', 'executor_reports()';
		is(sql($node, 'SELECT count(*) FROM recur.executor_reports()', db => 'elsewhere'), 0, 'nor does another database');
	});
is(sql($node, 'SELECT count(*) FROM recur.running'), 0, 'a finished job is gone');
during('SELECT 1', sub { is(sql($node, $reported), '|||', 'the next job starts with nothing') });
during(
	q{SET TRANSACTION READ ONLY; SELECT recur.progress(1, 2, 'a'); SELECT recur.progress(2)},
	sub { is(sql($node, $reported), '2|||', 'a call replaces all three values, also in a read-only job') });
during(q{SELECT recur.progress(0, note => repeat('x', 100000))},
	sub { is(sql($node, 'SELECT length(note) FROM recur.running'), 2000, 'a long note is cut') });

my $gate = close_gate($node);
sql($node, qq{SELECT recur.schedule('etl', '0 0 1 1 *', \$\$SELECT recur.step('load', '$GATE')\$\$); SELECT recur.trigger_now('etl')});
wait_at_gate($node);
is(sql($node, 'SELECT schedule_name, step FROM recur.running'), 'etl|load', 'a step shows with its schedule');
$gate->quit;
wait_for_value($node, 'SELECT count(*) FROM recur.running', 0);

$gate = close_gate($node);
sql($node, q{SELECT recur.enqueue(handler => 'wait_all', payload => '1') FROM generate_series(1, 3)});
wait_at_gate($node);
is(sql($node, 'SELECT count(pid), count(DISTINCT pid), min(last_message) FROM recur.running'), '3|1|all', 'each job of a batch shows');
$gate->quit;
wait_for_value($node, 'SELECT count(*) FROM recur.running', 0);

like(error_as($node, 'app', 'SELECT recur.progress(1)'), qr/only be called inside a job/, 'progress is refused outside a job');
is(run_once($node, undef, q{handler => 'report_all', payload => '1'}), 'failed 55000', 'and in a batch');
is(outcome($node, enqueue_as($node, 'app', 'SELECT as_other()')), 'failed 42501', "and to another role's function");
is(run_once($node, "SELECT recur.progress($_)"), 'failed 22023', "progress($_) is refused") for '-1', '1, -1', 'NULL';

sql($node, q{SELECT recur.enqueue(queue => 'mail'); SELECT recur.claim('mail')});
is(sql($node, 'SELECT attempt, pid FROM recur.running'), '1|', "an outside worker's job shows with no process");

done_testing();
