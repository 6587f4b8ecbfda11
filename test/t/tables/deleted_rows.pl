# Whatever a superuser deletes or truncates, nothing that is left stays blocked by what has gone.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');

# Well within the minute after which the scheduler would look by itself.
my @promptly = (timeout => $ENV{RECUR_VALGRIND} ? undef : 30);

# Jobs of a queue that nobody works stand in front, since they hold no executor.
for my $statement (
	'TRUNCATE recur.jobs, recur.job_errors, recur.skips, recur.requests',
	'BEGIN; DELETE FROM recur.jobs; DELETE FROM recur.requests; COMMIT',
	'BEGIN; TRUNCATE recur.jobs RESTART IDENTITY; SAVEPOINT s; TRUNCATE recur.requests; RELEASE s; COMMIT')
{
	sql($node, q{SELECT recur.schedule('waits', '* * * * * *', queue => 'unworked')});
	wait_until($node, 'SELECT waiting FROM recur.schedules');
	sql($node, $statement);
	wait_until($node, 'SELECT count(*) > 0 FROM recur.jobs', "a waiting schedule fires after $statement", @promptly);
}
sql($node, 'TRUNCATE recur.schedules, recur.jobs');

my $IN_FRONT = q{queue => 'front'};
my $DELETE_FRONT = q{DELETE FROM recur.jobs WHERE queue = 'front'};
my $IN_LIMIT = qq{
	SELECT recur.set_limit('one', 1);
	SELECT recur.enqueue($IN_FRONT, limit_name => 'one');
	SELECT recur.claim('front');
	SELECT recur.enqueue('SELECT', limit_name => 'one')};
my $END_FRONT = q{SELECT recur.complete(id, attempt) FROM recur.claim('front')};
my $IN_RUN = q{
	SELECT recur.enqueue($$
		SELECT recur.step('front', queue => 'front');
		SELECT recur.step('behind', 'SELECT', after => '{front}', always => true) $$)};
my $OF_SCHEDULE = qq{
	SELECT recur.schedule('yearly', '0 0 1 1 *', $IN_FRONT);
	SELECT recur.trigger_now('yearly');
	SELECT recur.claim('front');
	SELECT recur.schedule('yearly', '0 0 1 1 *', 'SELECT');
	SELECT recur.trigger_now('yearly')};

# Each leaves one job with the command SELECT blocked, and then removes something.
my @cases = (
	[ 'overlap', $OF_SCHEDULE, $DELETE_FRONT, 'succeeded' ],
	[ 'overlap', $OF_SCHEDULE, 'TRUNCATE recur.schedules', 'cancelled' ],
	[
		'pause', q{
		SELECT recur.set_limit('none', 0);
		SELECT recur.schedule('yearly', '0 0 1 1 *', 'SELECT', catch_up => 'coalesce', starts_at => '2020-01-01',
			limit_name => 'none');
		DO $$ BEGIN WHILE NOT EXISTS (TABLE recur.jobs) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$;
		SELECT recur.pause('yearly')}, 'DELETE FROM recur.schedules', 'cancelled'
	],
	[
		'unique_key', qq{
		SELECT recur.enqueue($IN_FRONT, unique_key => 'key');
		SELECT recur.claim('front');
		SELECT recur.enqueue('SELECT', unique_key => 'key', on_duplicate => 'follow')}, $DELETE_FRONT, 'succeeded'
	],
	[ 'limit', $IN_LIMIT, $DELETE_FRONT, 'succeeded' ],
	[ 'limit', $IN_LIMIT, 'TRUNCATE recur.limits', 'succeeded' ],
	[
		'limit', $IN_LIMIT =~ s/'one', 1/'one', rate => 1, per => '1 day'/r,
		'TRUNCATE recur.limit_starts, recur.requests', 'succeeded'
	],
	[ 'step', $IN_RUN, $DELETE_FRONT, 'succeeded' ],
	[ 'step', $IN_RUN, q{DELETE FROM recur.jobs WHERE run_id IS NULL}, '' ],
	[ 'step', $IN_RUN, "DELETE FROM recur.steps WHERE name = 'behind'; $END_FRONT", 'cancelled' ],
	[ 'step', $IN_RUN, "TRUNCATE recur.steps; $END_FRONT", 'cancelled' ]);

for my $case (@cases)
{
	my ($gate, $setup, $removal, $outcome) = @$case;
	my $job = q{FROM recur.jobs WHERE command = 'SELECT'};
	sql($node, $setup);
	wait_for_value($node, "SELECT blocked_by $job", $gate);
	# So that no review is under way that would mend it by chance.
	wait_until($node, 'SELECT count(*) = 0 FROM recur.requests WHERE due_at < now()');
	sql($node, $removal);
	wait_for_value($node, "SELECT state $job", $outcome,
		"a job blocked by $gate is @{[ $outcome || 'gone' ]} after $removal", @promptly);
	sql($node, q{SELECT recur.cancel(id) FROM recur.jobs WHERE queue = 'front'});
	wait_until($node, q{SELECT count(*) = 0 FROM recur.runs WHERE state = 'running'}, @promptly);
	sql($node, 'DELETE FROM recur.schedules; DELETE FROM recur.jobs; DELETE FROM recur.limits; DELETE FROM recur.limit_starts');
}

sql($node, 'CREATE TABLE effects ()');
my $gate = close_gate($node);
enqueue($node, "INSERT INTO effects DEFAULT VALUES; $GATE");
wait_at_gate($node);
sql($node, 'TRUNCATE recur.jobs RESTART IDENTITY');
$gate->quit;
is(run_once($node, 'LOCK effects'), 'succeeded', 'jobs go on after a running one has lost its row');
is(sql($node, 'SELECT count(*) FROM effects'), 0, 'and that one takes no effect');

$node->stop;
done_testing();
