# What a DBA sees of the workers: pg_stat_activity, the server log and warnings.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

use PostgreSQL::Test::Utils;

my $node = start_node('main');
sql($node, 'CREATE ROLE app LOGIN; GRANT USAGE ON SCHEMA recur TO app');

my $gate = close_gate($node);
sql($node, qq{SET ROLE app; SELECT recur.schedule('s', '* * * * * *', '$GATE', overlap => 'forbid')});
wait_at_gate($node);
is(sql($node, 'SELECT state, attempt, started_at < now(), finished_at FROM recur.jobs'),
	'running|1|t|', 'other connections see that a job is running');
is( sql($node, q{SELECT backend_type, datname, usename, state, query FROM pg_stat_activity WHERE wait_event = 'advisory'}),
	"pg_recur executor|postgres|app|active|$GATE",
	'an executor shows its owner and command');
wait_for_value(
	$node,
	q{SELECT backend_type, datname FROM pg_stat_activity
	  WHERE backend_type = 'pg_recur launcher' OR backend_type = 'pg_recur scheduler' AND datname = 'postgres' ORDER BY 1},
	"pg_recur launcher|\npg_recur scheduler|postgres",
	'the launcher and the scheduler show their kind');
sql($node, q{SELECT recur.unschedule('s')});
$gate->quit;
wait_until(
	$node,
	q{SELECT bool_and(state = 'idle' AND xact_start IS NULL AND backend_xmin IS NULL)
	  FROM pg_stat_activity WHERE backend_type = 'pg_recur executor'},
	'between jobs an executor is idle, and holds no snapshot');

sub log_lines { return [ slurp_file($node->logfile) =~ /(pg_recur job $_[0] .*)/g ] }

my $id = sql(
	$node, q{
	SELECT FROM recur.schedule('nightly', '0 0 1 1 *', $$DO 'BEGIN RAISE E''two\nlines''; END'$$, retry_delay => '0',
	                           starts_at => '2200-01-01');
	SELECT recur.trigger_now('nightly')});
outcome($node, $id);
is_deeply(
	log_lines($id),
	[qq{pg_recur job $id of schedule "nightly" failed on attempt 3: two lines (SQLSTATE P0001)}],
	'a job that fails for good writes one line, with its id, schedule and error');

$id = enqueue($node, 'SELECT 1 / (attempt - 1) FROM recur.current_job()', q{retry_delay => '0'});
is(outcome($node, $id), 'succeeded 22012', 'a job fails once');
is_deeply(log_lines($id), [], 'and writes no such line');

$id = enqueue($node, 'SELECT 1/0', 'max_attempts => 1');
outcome($node, $id);
is_deeply(log_lines($id), ["pg_recur job $id failed on attempt 1: division by zero (SQLSTATE 22012)"], 'a one-off job has no schedule');

sql($node, q{SELECT recur.schedule('behind', '0 0 * * *', 'SELECT 1', catch_up => 'backfill', max_backfill => 2, starts_at => '2020-01-01')});
ok(wait_for_log($node, qr/WARNING:  schedule "behind" .*max_backfill/), 'hitting max_backfill logs a warning');

# Not in pg_regress, whose output must be the same with and without preloading.
sub warnings_for
{
	my ($cron, @more) = @_;
	my $arguments = join ', ', "'w', '$cron', 'SELECT 1'", @more;
	my $messages = ($node->psql('postgres', "SET client_min_messages = warning; SELECT recur.schedule($arguments)"))[2];
	return join '', map { s/^psql:\S+ //r . "\n" } split /\n/, $messages;
}
is(warnings_for('0 0 30 2 *'), <<'END', 'a cron that never fires draws a warning');
WARNING:  schedule "w" will never fire
DETAIL:  No date matches "0 0 0 30 2 *".
HINT:  For the last day of a month, write "extended 0 0 L * *".
END
is(warnings_for('0 2 * * *', "starts_at => '20270-01-01'"), <<'END', 'so does a start after the last year');
WARNING:  schedule "w" will never fire
DETAIL:  It has no occurrence between starts_at and the year 9999.
HINT:  Check the year of starts_at.
END
like(
	($node->psql('postgres', q{SELECT recur.schedule('w', '0 2 * * *', 'SELECT 2', priority => 1)}))[2],
	qr/NOTICE:  schedule "w" is reset to the default for: starts_at\nHINT: .*alter_schedule/,
	'an argument that a call resets is named');
sql($node, q{UPDATE recur.schedules SET cron = '0 */90 * * * *' WHERE name = 'w'});
is(warnings_for('*/90  * * * *'), <<'END', 'stored text with two readings draws a warning');
WARNING:  cron expression "0 */90 * * * *" has two readings
DETAIL:  The step in "*/90" is wider than the minute field, so it matches only 0.
HINT:  For a step of 90, write "extended every 90 minutes". For "hourly", write "0 0 * * * *".
END
is(warnings_for('*/60 */24 * * *'), '', 'a step as wide as its field draws none');
is(warnings_for('*/15 * * * *'), '', 'an ordinary one draws none');

done_testing();
