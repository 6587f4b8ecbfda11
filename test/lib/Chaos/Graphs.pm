# Runs of random shape, with fan-outs, empty fan-outs, steps for outside workers and failed first
# attempts. Each job records how many jobs of the steps in front of it had taken effect.
package Chaos::Graphs;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

sub create
{
	return shift->query(
		q{
		CREATE TABLE stepped (job_id bigint, run_id bigint, step text, seen bigint);
		CREATE INDEX ON stepped (run_id);
		CREATE FUNCTION do_step(job recur.jobs) RETURNS void LANGUAGE sql AS $$
			INSERT INTO stepped
			SELECT job.id, job.run_id, job.step, count(*)
			FROM recur.steps s JOIN stepped done ON done.run_id = s.run_id AND done.step = ANY (s.after)
			WHERE (s.run_id, s.name) = (job.run_id, job.step) $$;
		CREATE PROCEDURE step_job() LANGUAGE plpgsql AS $$
		DECLARE
			job recur.jobs := recur.current_job();
		BEGIN
			PERFORM do_step(job), pg_sleep(0.005);
			IF job.id % 7 = 0 AND job.attempt = 1 THEN
				RAISE 'stumbled the first time';
			END IF;
		END $$;
		CREATE PROCEDURE lay_out(plan jsonb) LANGUAGE sql AS $$
			SELECT recur.step(name, CASE WHEN queue IS NULL THEN 'CALL step_job()' END, after, always,
				array_fill('{}'::jsonb, ARRAY[jobs]), queue => queue)
			FROM jsonb_to_recordset(plan->'steps') AS step (name text, after text[], always boolean, jobs int, queue text) $$});
}

sub feed
{
	my @steps = map {
		sprintf '{"name": "s%d", "after": [%s], "always": %s, "jobs": %d, "queue": %s}', $_,
		  join(',', map { qq{"s$_"} } grep { rand() < 0.5 } 1 .. $_ - 1),
		  rand() < 0.2 ? 'true' : 'false', int rand 4, rand() < 0.2 ? '"steps"' : 'null'
	} 1 .. 5;
	return qq{
		SELECT recur.enqueue(handler => 'lay_out', payload => '{"steps": [@{[ join ',', @steps ]}]}',
			max_attempts => 10000, retry_delay => '0');};
}

sub work
{
	return q{DO $$ BEGIN PERFORM do_step(job), recur.complete(id, attempt) FROM recur.claim('steps', 20) job; END $$;};
}

sub check
{
	my ($self) = @_;
	$self->once_each_ok('stepped', q{run_id IN (SELECT id FROM recur.jobs WHERE handler = 'public.lay_out')}, q{graphs: each step's job takes effect once});
	$self->no_rows_ok(
		q{
		SELECT id, name FROM recur.jobs, jsonb_to_recordset(payload->'steps') AS planned (name text, jobs int)
		WHERE jobs <> (SELECT count(*) FROM stepped WHERE (run_id, step) = (id, name))},
		'graphs: each step has the jobs that were planned');
	$self->no_rows_ok(
		q{
		SELECT done.* FROM stepped done JOIN recur.steps s ON (s.run_id, s.name) = (done.run_id, done.step)
		WHERE seen <> (SELECT coalesce(sum(jobs), 0) FROM recur.steps WHERE run_id = s.run_id AND name = ANY (s.after))},
		'graphs: no step starts before those in front have taken effect');
	$self->no_rows_ok(
		q{SELECT id, r.state FROM recur.runs r JOIN recur.jobs USING (id) WHERE payload ? 'steps' AND r.state <> 'succeeded'},
		'graphs: every run has succeeded');
	return;
}

1;
