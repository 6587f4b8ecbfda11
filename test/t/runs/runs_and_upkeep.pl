# Runs beside limits, pruning, REASSIGN OWNED, DROP OWNED and a DBA's own DELETE.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurRuns;
use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, qw(alice bob));
sql($node, <<'SQL');
CREATE PROCEDURE pipeline(given jsonb) LANGUAGE sql AS $$
	SELECT recur.step('start', 'DO ''BEGIN RAISE NOTICE ''''hello''''; END''');
	SELECT recur.step('work', queue => given->>0, for_each => '{1, 2}', after => '{start}');
	SELECT recur.step('report', 'SELECT', after => '{work}');
	SELECT recur.step('tidy', 'SELECT', after => '{report}', always => true) $$;
CREATE VIEW leftovers AS
	SELECT (SELECT count(*) FROM recur.jobs) + (SELECT count(*) FROM recur.steps)
	     + (SELECT count(*) FROM recur.job_errors) + (SELECT count(*) FROM recur.job_log);
SQL

sub under_way
{
	my ($id) = @_;
	wait_until($node, "SELECT state = 'running' FROM recur.steps WHERE run_id = $id AND name = 'work'");
	return $id;
}

# Returns once the two jobs of its step `work` wait in the queue.
sub start_run
{
	my ($queue, $role) = @_;
	return under_way(sql($node, qq{SELECT recur.enqueue(handler => 'pipeline', payload => '"$queue"')}, user => $role));
}

sub jobs_in { return sql($node, "SELECT count(*) FROM recur.jobs WHERE $_[0] IN (id, run_id)") }

sql($node, q{SELECT recur.set_limit('two', max_running => 2)});
my $id = enqueue(
	$node, q{
	SELECT recur.step('work', queue => 'limited', for_each => '{1, 2, 3, 4, 5}', limit_name => 'two');
	SELECT recur.step('after', 'SELECT', after => '{work}', limit_name => 'two')}, q{limit_name => 'two'});
under_way($id);
my $lease_all = q{SELECT count(*) FROM recur.claim('limited', 10)};
for my $count (2, 2, 1)
{
	wait_for_value($node, $lease_all, $count, "a limit lets $count of a step's jobs start");
	is(sql($node, $lease_all), 0, 'and no more');
	is(sql($node, "SELECT blocked_by FROM recur.jobs WHERE run_id = $id AND step = 'after'"), 'step',
		'while the next step waits for them all');
	sql($node, q{SELECT recur.complete(id, attempt) FROM recur.jobs WHERE state = 'running'});
}
is(run_outcome($node, $id), 'succeeded: work succeeded, after succeeded', 'the first job takes no place while it waits');

$id = start_run('deleted');
sql($node, "DELETE FROM recur.jobs WHERE run_id = $id AND payload = '2'");
work_off($node, 'deleted');
is(run_outcome($node, $id), 'cancelled: start succeeded, work cancelled, report skipped, tidy succeeded',
	'a job that is deleted has not succeeded');

$id = start_run('deleted');
work_off($node, 'deleted', error => 'no luck');
sql($node, q{DELETE FROM recur.jobs WHERE state = 'failed'});
work_off($node, 'deleted');
is(run_outcome($node, $id), 'cancelled: start succeeded, work cancelled, report skipped, tidy succeeded',
	'deleting a failed job does not set off the steps behind it');

$id = start_run('deleted');
sql($node, "DELETE FROM recur.jobs WHERE run_id = $id AND step = 'start'");
work_off($node, 'deleted') for 1, 2;
like(run_outcome($node, $id), qr/^succeeded/, 'the jobs of a step that has succeeded are not missed');

$id = start_run('deleted');
sql($node, "DELETE FROM recur.jobs WHERE id = $id");
is(jobs_in($id) . steps_of($node, $id), 0, 'deleting the first job takes the whole run');

$id = start_run('deleted');
sql($node, "DELETE FROM recur.steps WHERE run_id = $id");
work_off($node, 'deleted') for 1, 2;
is(run_outcome($node, $id), 'cancelled', 'a run whose steps are deleted ends');
is(sql($node, 'SELECT count(*) FROM recur.jobs WHERE finished_at IS NULL'), 0, 'and leaves no job waiting');

$id = start_run('inherited', 'alice');
sql($node, 'REASSIGN OWNED BY alice TO bob');
is(run_outcome($node, $id), 'cancelled: start succeeded, work cancelled, report cancelled, tidy cancelled',
	"after REASSIGN OWNED none of the old owner's steps runs as the heir, not even an always step");
sql_as($node, 'bob', "SELECT recur.retry($id)");
work_off($node, 'inherited') for 1, 2;
like(run_outcome($node, $id), qr/^succeeded/, 'until the heir retries the run');

my $gate = close_gate($node);
start_run('dropped', 'alice');
enqueue_as($node, 'alice', "SELECT recur.step('slow', '$GATE'); SELECT recur.step('next', 'SELECT', after => '{slow}')");
wait_at_gate($node);
sql($node, 'DROP OWNED BY alice');
is( sql($node, q{SELECT count(*) FROM recur.jobs WHERE owner = 'alice';
		SELECT count(*) FROM recur.steps WHERE run_id NOT IN (SELECT id FROM recur.jobs)}),
	"0\n0", 'DROP OWNED takes whole runs');
ok(wait_at_gate($node, 0), 'and stops their running steps');
$gate->quit;

# A job that is younger than the run shows that pruning has been past it.
sub let_pruning_pass
{
	my $marker = enqueue($node, 'SELECT');
	return wait_until($node, "SELECT count(*) = 0 FROM recur.jobs WHERE id = $marker");
}

$id = start_run('pruned');
work_off($node, 'pruned', error => 'no luck');
sql($node, qq{SELECT recur.schedule('brief', '0 0 1 1 *', handler => 'pipeline', payload => '"brief"', overlap => 'allow',
	retention => '1 ms')});
my $scheduled = under_way(sql($node, q{SELECT recur.trigger_now('brief')}));
sql($node, q{SELECT recur.alter_schedule('brief', command => 'SELECT');
	SELECT recur.trigger_now('brief') FROM generate_series(1, 12);
	ALTER SYSTEM SET recur.retention = 0; SELECT pg_reload_conf()});
wait_for_value($node, q{SELECT count(*) FROM recur.runs WHERE schedule_name = 'brief' AND state = 'succeeded'}, 10);
let_pruning_pass();
is(jobs_in($id), 6, 'pruning takes no part of an unfinished run');
is(jobs_in($scheduled), 6, "nor does a schedule's own retention");
work_off($node, $_) for qw(pruned brief brief);
wait_until($node, "SELECT count(*) = 0 FROM recur.jobs WHERE id IN ($id, $scheduled)");
is(jobs_in($id) + jobs_in($scheduled), 0, 'a finished run goes whole');
sql($node, q{SELECT recur.unschedule('brief'); DELETE FROM recur.jobs WHERE schedule_name = 'brief'});
wait_for_value($node, 'TABLE leftovers', 0, 'with its steps, errors and log');

done_testing();
