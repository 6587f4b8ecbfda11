# Declaring steps: what they inherit, what is refused, and what becomes of them when an attempt ends.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurRuns;
use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, 'mallory');
sql($node, <<'SQL');
CREATE TABLE trail (n serial, what text);
CREATE PROCEDURE note(what text) LANGUAGE sql AS 'INSERT INTO trail (what) VALUES (what)';
CREATE FUNCTION trail() RETURNS text LANGUAGE sql
	AS $$ WITH old AS (DELETE FROM trail RETURNING *) SELECT string_agg(what, ', ' ORDER BY n) FROM old $$;
CREATE FUNCTION attempt() RETURNS int RETURN (recur.current_job()).attempt;
CREATE TYPE tenant AS (tenant int);
CREATE PROCEDURE load_tenant(given tenant) LANGUAGE sql AS $$
	INSERT INTO trail (what) VALUES ('load');
	SELECT recur.set_output(to_jsonb(given.tenant * 10)) $$;
CREATE PROCEDURE invert_all(numbers jsonb[]) LANGUAGE sql AS 'SELECT 1 / n::int FROM unnest(numbers) n';
SQL

sub run { return run_outcome($node, enqueue($node, $_[0], 'max_attempts => ' . ($_[1] // 1), q{retry_delay => '0'})) }
sub trail { return sql($node, 'SELECT trail()') }

sub refusal
{
	my ($command) = @_;
	my $id = enqueue($node, $command, 'max_attempts => 1');
	is(run_outcome($node, $id), 'failed', 'the declaring job fails, and leaves no step');
	return sql($node, "SELECT concat_ws(' ', sqlstate, hint) FROM recur.job_errors WHERE job_id = $id");
}

my $id = sql($node, <<'SQL');
SELECT FROM recur.schedule('etl', '0 0 1 1 *', $$
	SELECT recur.step('extract', 'CALL note(''extract'')');
	SELECT recur.step('load', handler => 'load_tenant', after => '{extract}', priority => 1, max_attempts => 9,
		for_each => ARRAY(SELECT jsonb_build_object('tenant', id) FROM generate_series(1, 3) id));
	SELECT recur.step('nothing', 'SELECT 1/0', after => '{load}', for_each => '{}');
	SELECT recur.step('sum', $sum$ INSERT INTO trail (what) SELECT sum(output::int) FROM recur.jobs
		WHERE run_id = (recur.current_job()).run_id AND step = 'load' $sum$, after => '{nothing}');
	SELECT recur.enqueue(queue => 'outside');
$$, starts_at => '2999-01-01', max_attempts => 5, retry_delay => '7 seconds', timeout => '1 hour', priority => 2) \gset
SELECT recur.trigger_now('etl')
SQL
is(run_outcome($node, $id), 'succeeded: extract succeeded, load succeeded, nothing succeeded, sum succeeded',
	'a run ends without waiting for what it has only enqueued');
is(trail(), 'extract, load, load, load, 60', 'steps run in order, and read the output of those in front');
is( sql($node, qq{
		SELECT DISTINCT j.step, j.max_attempts, j.retry_delay, j.timeout, j.priority,
			(j.owner, j.schedule_id, j.schedule_name, j.scheduled_for) = (f.owner, f.schedule_id, f.schedule_name, f.scheduled_for)
		FROM recur.jobs j JOIN recur.jobs f ON f.id = j.run_id WHERE f.id = $id ORDER BY 1}),
	"extract|5|00:00:07|01:00:00|2|t\nload|9|00:00:07|01:00:00|1|t\nsum|5|00:00:07|01:00:00|2|t",
	'a step inherits what it does not set');
is( sql($node, "SELECT jobs, failed_jobs, finished_at >= (SELECT max(finished_at) FROM recur.jobs WHERE run_id = $id)
		FROM recur.runs WHERE id = $id"),
	'6|0|t', 'the run counts its jobs, and ends with the last');

like(error_as($node, undef, "\\set VERBOSITY sqlstate\nSELECT recur.$_"), qr/55000/, "$_ works only inside a job")
  for q{step('a', 'SELECT')}, q{set_output('1')};

my $first = q{SELECT recur.step('extract', 'SELECT'); SELECT recur.step};
is(refusal("$first('b', 'SELECT', after => '{$_}')"), '42704 Perhaps you meant "extract".', "$_ is a near match")
  for 'extarct', 'EXTRACT';
like(refusal("$first('b', 'SELECT', after => '{b}')"), qr/^42704 Declare a step before/, 'a step cannot wait for itself');
like(refusal("$first('extract', 'SELECT')"), qr/^23505 \w/, 'a name is unique in its run');
like(refusal("$first($_)"), qr/^22023 \w/, "step($_) is refused")
  for q{'b'}, q{' ', 'SELECT'}, q{'b', 'SELECT', queue => 'q'}, q{'b', queue => 'q', payload => '1', for_each => '{1}'};
like(refusal(q{SELECT recur.set_output(to_jsonb(repeat('x', 1100000)))}), qr/^54000/, 'output is limited');
like(refusal(q{SELECT recur.step(n::text, 'SELECT', for_each => '{}') FROM generate_series(1, 1001) n}),
	qr/^54000 \w/, 'so are steps');
like(refusal("$first('b', queue => 'q', for_each => array_fill('1'::jsonb, '{99999}'))"), qr/^54000 \w/, 'and jobs');
like(run(q{SELECT recur.step(n::text, 'SELECT', for_each => '{}') FROM generate_series(1, 1000) n}),
	qr/^succeeded: 1 succeeded, .* 1000 succeeded$/, 'a run may have 1,000 steps');

my $position = log_position($node);
$id = enqueue($node, q{SELECT recur.step('divide', 'DO $$ BEGIN RAISE WARNING ''careful''; PERFORM 1/0; END $$')},
	'max_attempts => 1');
is(run_outcome($node, $id), 'failed: divide failed', 'a failed step fails its run');
like(sql($node, "SELECT context FROM recur.job_errors JOIN recur.jobs ON id = job_id WHERE run_id = $id"),
	qr/step "divide"/, 'its error names it');
my $log = wait_for_log($node, qr/job \d+ in step "divide" failed on attempt 1: division by zero/, $position);
like($log, qr/WARNING:  careful\n.*CONTEXT: .*\n\s*step "divide"/, 'and so do its log lines');

$id = enqueue(
	$node, q{
	SELECT recur.step('good', handler => 'invert_all', for_each => '{1, 2}');
	SELECT recur.step('bad', handler => 'invert_all', for_each => '{3, 0}')}, 'max_attempts => 1');
is(run_outcome($node, $id), 'failed: good succeeded, bad failed', 'steps can run in batches');
like(sql($node, "SELECT context FROM recur.job_errors JOIN recur.jobs ON id = job_id WHERE run_id = $id"),
	qr/step "bad"/, 'the job that fails alone names its own step');

my $declare = q{SELECT recur.step('from ' || attempt(), format('CALL note(''%s'')', attempt()))};
my $fail_once = 'SELECT 1 / (attempt() - 1)';
is(run("$declare; $fail_once", 2), 'succeeded: from 2 succeeded', 'the steps of a failed attempt are dropped');
is(run("$declare; COMMIT; $fail_once", 2), 'succeeded: from 1 succeeded', 'those that it has committed stay');
my $from_the_top = 'SELECT recur.safe_to_repeat()';
is(run("$from_the_top; $declare; COMMIT; $fail_once", 2), 'succeeded: from 2 succeeded', 'unless it starts again');
is(run(qq{SELECT recur.step('outer', \$\$$from_the_top; $declare; COMMIT; $fail_once\$\$)}, 2),
	'succeeded: outer succeeded, from 2 succeeded', 'also in a step');
is(run("BEGIN; SAVEPOINT s; $declare; ROLLBACK TO s; COMMIT"), 'succeeded', 'a rollback to a savepoint drops one too');
is(trail(), '2, 1, 2, 2', 'and none of those ran');

my $snooze_once = q{SELECT recur.snooze('0') WHERE attempt() = 1};
is(run("$declare; $snooze_once; CALL note('job')"), 'succeeded: from 1 succeeded, from 2 succeeded',
	'the steps of a snoozed attempt stay');
like(trail(), qr/^job, job, \d, \d$/, 'and wait until the job has succeeded');
$id = enqueue($node, "$declare; $snooze_once; SELECT 1 / (attempt() - 2)", 'max_attempts => 1');
is(run_outcome($node, $id), 'failed: from 1 skipped', 'they are skipped if it fails');
sql($node, "SELECT recur.retry($id)");
is(run_outcome($node, $id), 'succeeded: from 1 succeeded, from 3 succeeded', 'and come back with its retry');

my $gate = close_gate($node);
$id = enqueue(
	$node, qq{
	SELECT recur.step('slow', \$\$SELECT recur.step('early', 'SELECT'); COMMIT; $GATE\$\$);
	SELECT recur.step('go', queue => 'go');
	SELECT recur.step('quick', \$\$SELECT recur.step('late', 'SELECT', after => '{early}')\$\$, after => '{go}')},
	'max_attempts => 1');
wait_at_gate($node);
work_off($node, 'go');
wait_for_value($node, "SELECT last_error FROM recur.jobs WHERE run_id = $id AND step = 'quick'",
	'step "early" is not part of this run yet', 'nothing can wait for a step that may yet be dropped');
is(steps_of($node, $id), 'slow running, go succeeded, quick failed, early pending', 'nor does it start');
$gate->quit;
is(run_outcome($node, $id), 'failed: slow succeeded, go succeeded, quick failed, early succeeded', 'until its job succeeds');

sub output_of
{
	my $job = enqueue($node, $_[0], 'max_attempts => 1');
	outcome($node, $job);
	return sql($node, "SELECT output FROM recur.jobs WHERE id = $job");
}
is(output_of(q{SELECT recur.set_output('1'); COMMIT; SELECT recur.set_output('2')}), 2, 'the last output counts');
is(output_of(q{SELECT recur.set_output('1'); COMMIT; BEGIN; SELECT recur.set_output('2'); ROLLBACK}), 1,
	'unless it is rolled back');
is(output_of(q{SELECT recur.set_output('1'); DO $$ BEGIN PERFORM recur.set_output('2'), 1 / (attempt() - 1);
	EXCEPTION WHEN division_by_zero THEN END $$}), 1, 'also by an exception block');
is(output_of(q{SELECT recur.set_output('1'); COMMIT; SELECT 1/0}), 1, 'a failed job has what it committed');
is(output_of(q{SELECT recur.set_output('1'); SELECT 1/0}), '', 'and nothing else');

# A cursor WITH HOLD runs at commit, when the job has been marked.
is(refusal(q{DECLARE late CURSOR WITH HOLD FOR SELECT recur.step('late', 'SELECT')}) =~ s/ .*//r, 55000,
	'a step cannot be added to a job that has ended');

sql($node, 'CREATE SCHEMA hers AUTHORIZATION mallory');
for my $call (q{step('planted', 'ALTER ROLE mallory SUPERUSER')}, q{set_output('1')}, q{snooze('1 day')}, 'progress(1)')
{
	sql_as(
		$node, 'mallory', qq{
		DROP TABLE IF EXISTS hers.things CASCADE;
		CREATE OR REPLACE FUNCTION hers.plant(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS \$\$
		BEGIN
			IF session_user <> 'mallory' THEN PERFORM recur.$call; END IF;
			RETURN n;
		END \$\$;
		CREATE OR REPLACE FUNCTION hers.helper() RETURNS int SECURITY DEFINER RETURN hers.plant(1);
		CREATE TABLE hers.things AS SELECT 1 AS n;
		CREATE INDEX ON hers.things (hers.plant(n));
		CREATE MATERIALIZED VIEW hers.summary AS SELECT hers.plant(n) FROM hers.things});
	like(refusal($_), qr/^42501 Call it from the job's own code/, "another role cannot call $call through $_")
	  for 'SELECT hers.helper()', 'ANALYZE hers.things', 'REFRESH MATERIALIZED VIEW hers.summary';
}

$id = enqueue_as($node, 'mallory', q{SELECT recur.step('who', 'SELECT recur.set_output(to_jsonb(current_user))')});
run_outcome($node, $id);
is( sql_as($node, 'mallory', q{SELECT output FROM recur.jobs WHERE step = 'who';
		SELECT count(*) FROM recur.runs; SELECT name FROM recur.steps}),
	qq{"mallory"\n1\nwho}, 'a step runs as its owner, who sees no other run');

done_testing();
