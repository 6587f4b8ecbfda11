# A run is to its schedule what a job is: overlap, pause, changes, removal, on_failure and rerun.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurRuns;
use RecurTest;
use Test::More;

my $node = start_node('main');
sql($node, <<'SQL');
CREATE TABLE pages (n serial, payload jsonb);
CREATE PROCEDURE page(given jsonb) LANGUAGE sql AS 'INSERT INTO pages (payload) VALUES (given)';
CREATE PROCEDURE broken_pager(given jsonb) LANGUAGE sql AS $$ SELECT recur.give_up('no signal') $$;
CREATE PROCEDURE pipeline(given jsonb) LANGUAGE sql AS $$
	SELECT recur.step('work', queue => given->>0);
	SELECT recur.step('report', 'SELECT', after => '{work}');
	SELECT recur.step('tidy', 'SELECT', after => '{report}', always => true) $$;
SQL
my $all_well = 'succeeded: work succeeded, report succeeded, tidy succeeded';
my $broken = 'failed: work failed, report skipped, tidy succeeded';

# Its step `work` waits in the queue of the same name.
sub schedule
{
	my ($name, @options) = @_;
	return sql($node, join(', ', qq{SELECT recur.schedule('$name', '0 0 1 1 *', handler => 'pipeline', payload => '"$name"'}, @options) . ')');
}

sub trigger { return sql($node, "SELECT recur.trigger_now('$_[0]')") }
sub job { return sql($node, "SELECT $_[1] FROM recur.jobs WHERE id = $_[0]") }

sub under_way
{
	my ($id) = @_;
	wait_until($node, "SELECT state = 'running' FROM recur.steps WHERE run_id = $id AND name = 'work'");
	return $id;
}

schedule('turns');
my $one = under_way(trigger('turns'));
my $two = trigger('turns');
is(job($two, 'blocked_by'), 'overlap', 'the next job waits for the steps of the one before');
work_off($node, 'turns', error => 'no luck');
is(run_outcome($node, $one), $broken, 'a failed step skips the next, but not the always step');
under_way($two);
is(sql($node, "SELECT recur.retry($one)"), 't', 'the failed run is retried');
is(sql($node, "SELECT state FROM recur.runs WHERE id = $one") . ': ' . steps_of($node, $one),
	'running: work pending, report pending, tidy pending', 'and waits for its turn');
work_off($node, 'turns');
is(run_outcome($node, $two), $all_well, 'the run that had the turn ends first');
work_off($node, 'turns');
is(run_outcome($node, $one), $all_well, 'and then the retried one');

schedule('side by side', q{overlap => 'allow'});
my @both = map { under_way(trigger('side by side')) } 1, 2;
work_off($node, 'side by side') for @both;
is(run_outcome($node, $_), $all_well, 'under allow, runs go side by side') for @both;

sql($node, q{SELECT recur.schedule('busy', '* * * * * *', handler => 'pipeline', payload => '"busy"', overlap => 'forbid')});
wait_until($node, q{SELECT count(*) > 0 FROM recur.skips WHERE schedule_name = 'busy' AND reason = 'overlap'},
	'under forbid, an occurrence is skipped while steps are unfinished');
$one = sql($node, q{SELECT id FROM recur.runs WHERE schedule_name = 'busy'});
sql($node, q{SELECT recur.pause('busy')});
work_off($node, 'busy');
is(run_outcome($node, $one), $all_well, 'a run under way finishes through a pause');

schedule('gone');
$one = trigger('gone');
work_off($node, 'gone', error => 'no luck');
run_outcome($node, $one);
$two = under_way(trigger('gone'));
sql($node, "SELECT recur.retry($one); SELECT recur.unschedule('gone')");
is(run_outcome($node, $one), 'cancelled: work cancelled, report cancelled, tidy succeeded',
	'unschedule cancels a retried run that waits for its turn');
schedule('gone');
my $three = trigger('gone');
is(job($three, 'blocked_by'), 'overlap', 'a new schedule of that name waits for the run that is under way');
work_off($node, 'gone');
is(run_outcome($node, $two), $all_well, 'which finishes');
work_off($node, 'gone');
is(run_outcome($node, $three), $all_well, 'and makes way');

schedule('old name');
$one = under_way(trigger('old name'));
sql($node, q{SELECT recur.schedule('old name', '0 0 1 1 *', 'SELECT 1/0', max_attempts => 7);
	SELECT recur.alter_schedule('old name', new_name => 'new name')});
work_off($node, 'old name', error => 'no luck');
is(run_outcome($node, $one), $broken, 'a run goes on through a redefinition and a rename');
sql($node, "SELECT recur.retry($one)");
work_off($node, 'old name');
is(run_outcome($node, $one), $all_well, 'its steps keep their own work, also in a retry');
is(sql($node, "SELECT DISTINCT schedule_name FROM recur.jobs WHERE $one IN (id, run_id)"), 'new name',
	'all its jobs have the new name');

my $gate = close_gate($node);
$one = enqueue(
	$node, qq{
	SELECT recur.step('slow', '$GATE');
	SELECT recur.step('next', 'SELECT', after => '{slow}');
	SELECT recur.step('tidy', 'SELECT', after => '{next}', always => true)}, q{on_failure => 'page'});
wait_at_gate($node);
is(sql($node, "SELECT recur.cancel($one)"), 't', 'a run is cancelled by its id');
is(run_outcome($node, $one), 'cancelled: slow cancelled, next cancelled, tidy succeeded',
	'that stops its running job, and spares the always step');
$gate->quit;
sql($node, "SELECT recur.retry($one)");
is(run_outcome($node, $one), 'succeeded: slow succeeded, next succeeded, tidy succeeded', 'a retry takes it up again');

# The cancel cannot get at step `a`, and meanwhile `b` succeeds with a new step.
$gate = close_gate($node);
$one = enqueue(
	$node, qq{
	SELECT recur.step('a', queue => 'held');
	SELECT recur.step('b', \$\$$GATE; SELECT recur.step('late', queue => 'late')\$\$)});
wait_at_gate($node);
my $holder = open_session($node);
$holder->query_safe(q{BEGIN; SELECT id FROM recur.claim('held')});
my $canceller = open_session($node);
$canceller->query_safe("BEGIN; SELECT recur.cancel($one)");
$gate->quit;
wait_until($node, "SELECT count(*) = 1 FROM recur.steps WHERE run_id = $one AND name = 'late'");
$canceller->query_safe('COMMIT');
$_->quit for $holder, $canceller;
is(run_outcome($node, $one), 'cancelled: a cancelled, b succeeded, late cancelled',
	'a cancel also takes the steps that are added during it');

# Waits until the handlers have run, and forgets their pages.
sub pages
{
	wait_until($node, q{SELECT count(*) = 0 FROM recur.jobs WHERE handler LIKE '%page%' AND finished_at IS NULL});
	return sql(
		$node, q{
		WITH old AS (DELETE FROM pages RETURNING *)
		SELECT id, old.payload - '{run_id, scheduled_for, job_id, payload, sqlstate}'::text[], (old.payload->>'scheduled_for')::timestamptz = scheduled_for
		FROM old LEFT JOIN recur.jobs ON id = (old.payload->'run_id')::bigint ORDER BY n});
}
is(pages(), '', 'on_failure is not for a run that is cancelled or succeeds');

schedule('paged', q{on_failure => 'page'});
$one = trigger('paged');
work_off($node, 'paged', error => 'disk full');
run_outcome($node, $one);
is(pages(), qq{$one|{"step": "work", "error": "disk full", "state": "failed", "schedule_name": "paged"}|t}, 'a failed run pages once');

$one = enqueue($node, undef, q{queue => 'plain'}, q{on_failure => 'page'});
is( sql($node, q{BEGIN; SELECT recur.fail(id, attempt, 'no luck', false) FROM recur.claim('plain');
		SELECT count(*) FROM recur.jobs WHERE handler LIKE '%page%' AND state = 'pending'; COMMIT}),
	"t\n1", 'the transaction that ends the run enqueues the handler');
is(pages(), qq{$one|{"step": null, "error": "no luck", "state": "failed", "schedule_name": null}|t}, 'also for a job with no steps');

$one = enqueue($node, 'SELECT 1/0', 'max_attempts => 3', q{retry_delay => '0'}, q{on_failure => 'page'});
run_outcome($node, $one);
like(pages(), qr/^$one\|.*division by zero.*\z/, 'only the last attempt pages');

$one = enqueue($node, undef, q{queue => 'nobody'}, q{expires_after => '10 ms'}, q{on_failure => 'page'});
is(run_outcome($node, $one), 'failed', 'a run whose job expires has failed');
like(pages(), qr/^$one\|.*"state": "expired".*\z/, 'and pages');

run_outcome($node, enqueue($node, 'SELECT 1/0', 'max_attempts => 1', q{on_failure => 'broken_pager'}));
pages();
is(sql($node, q{SELECT state FROM recur.jobs WHERE handler LIKE '%broken_pager%'}), 'failed',
	'a handler that fails is not followed by another');

sql($node, q{SELECT recur.schedule('daily', '0 2 * * *', 'SELECT 1/0', time_zone => 'Europe/Paris'), recur.pause('daily');
	SELECT recur.alter_schedule('daily', handler => 'pipeline', payload => '"daily"')});
my @ids = split /\n/, sql($node, q{SELECT recur.rerun('daily', '2024-03-30 01:00+00', '2024-04-01 00:00+00')});
is( sql($node, q{SELECT string_agg(to_char(scheduled_for, 'DD HH24'), ', ' ORDER BY id), bool_and(manual)
		FROM recur.jobs WHERE schedule_name = 'daily' AND run_id IS NULL}),
	'30 01, 31 01, 01 00|t', 'rerun adds a manual job for each occurrence in the closed range');
while (my $id = shift @ids)
{
	under_way($id);
	is(job($_, 'blocked_by'), 'overlap', 'later ones wait') for @ids;
	work_off($node, 'daily');
	is(run_outcome($node, $id), $all_well, "they run oldest first, with today's definition, although it is paused");
}

sql($node, q{SELECT recur.schedule('minutely', '* * * * *', queue => 'nobody', starts_at => '2020-01-01', catch_up => 'skip'),
	recur.pause('minutely')});
sub reruns { return sql($node, "BEGIN; SELECT count(*) FROM recur.rerun('minutely', $_[0]); ROLLBACK") }
is(reruns(q{'2024-01-01 10:00'}), 1, 'one time is a range');
is(reruns(q{'2024-01-01 10:00:01'}), 0, 'which may hold no occurrence');
like(($node->psql('postgres', q{SELECT recur.rerun('minutely', '2024-01-01 10:00:01')}))[2],
	qr/NOTICE: .*no past occurrence/, 'and then it says so');
is(reruns(q{'2998-01-01', '2999-01-01'}), 0, 'the future is left out');
is(reruns(q{'1999-01-01', '2020-01-01 00:01'}), 2, 'and so is the time before starts_at');
is(reruns(q{'2024-01-01', timestamptz '2024-01-01' + interval '9999 minutes'}), 10000, 'it takes 10,000');
my %refused = (
	q{'minutely', '2024-01-01', timestamptz '2024-01-01' + interval '10000 minutes'} => 54000,
	q{'minutely', '2024-01-02', '2024-01-01'} => 22023,
	q{'minutely', '-infinity'} => 22023,
	q{'unknown', '2024-01-01'} => 42704);
like(error_as($node, undef, "\\set VERBOSITY sqlstate\nSELECT recur.rerun($_)"), qr/$refused{$_}/, "rerun($_) is refused")
  for sort keys %refused;
add_roles($node, 'stranger');
like(error_as($node, 'stranger', "SELECT recur.$_"), qr/belongs to another role/, "$_ is for the owner")
  for q{rerun('minutely', '2024-01-01')}, "retry($two)", "cancel($two)";

add_roles($node, 'giver', 'heir');
my $napper = sql_as(
	$node, 'giver', q{
	SELECT recur.schedule('given', '0 0 1 1 *', $$
		DO 'BEGIN IF (recur.current_job()).attempt = 1 THEN
			PERFORM recur.step(''broken'', ''SELECT 1 / 0'', max_attempts => 1), recur.snooze(''1 hour'');
		END IF; END'$$) \g /dev/null
	SELECT recur.trigger_now('given')});
wait_for_value($node, "SELECT state, attempt FROM recur.jobs WHERE id = $napper", 'pending|1');
sql($node, q{SELECT recur.alter_schedule('given', owner => 'heir')});
is(job($napper, 'owner'), 'giver', 'a job that has declared steps keeps its owner when its schedule changes hands');
sql($node, "UPDATE recur.jobs SET run_at = now() WHERE id = $napper");
wait_for_value($node, "SELECT run_state FROM recur.jobs WHERE id = $napper", 'failed');
is(sql($node, "SELECT DISTINCT owner FROM recur.jobs WHERE $napper IN (id, run_id)"), 'giver', 'so a run has one owner');
like(error_as($node, 'heir', "SELECT recur.retry($napper)"), qr/belongs to another role/, 'and the heir cannot start its steps');

done_testing();
