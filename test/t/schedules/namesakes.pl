# Deploy scripts call unschedule and then schedule. The new schedule waits for the job that its
# namesake left running, so overlap holds across the change.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => [ 'recur.max_executors = 6', 'max_worker_processes = 16' ]);
sql($node, q{SELECT recur.schedule('clock', '* * * * * *', 'SELECT')});

sub schedule
{
	my ($name, $overlap, $command) = @_;
	return "SELECT recur.schedule('$name', '* * * * * *', '@{[ $command // 'SELECT' ]}', overlap => '$overlap');";
}
sub unschedule { return "SELECT recur.unschedule('$_[0]');" }
sub replace    { return unschedule($_[0]) . schedule(@_) }

sub started { return "FROM recur.jobs WHERE schedule_name = '$_[0]' AND command = 'SELECT' AND attempt > 0" }

# By its end, an every-second schedule that nothing holds back has started a job.
sub let_a_second_pass
{
	my $now = sql($node, 'SELECT now()');
	wait_until(
		$node, qq{
		SELECT count(*) >= 2 FROM recur.jobs
		WHERE schedule_name = 'clock' AND scheduled_for > '$now' AND state = 'succeeded'});
	return;
}

sub goes_on_ok
{
	my ($name, $test) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	wait_until($node, 'SELECT count(*) > 0 ' . started($name), "$name: $test", timeout => 30);
	sql($node, unschedule($name));
	return;
}

my %deploys = (
	'one transaction' => sub { 'BEGIN;' . replace($_[0], 'forbid') . 'COMMIT' },
	'two transactions' => sub { replace($_[0], 'forbid') },
	'twice over' => sub { replace($_[0], 'forbid') x 2 },
	'under wait' => sub { replace($_[0], 'wait') },
	'triggered by hand' => sub { replace($_[0], 'forbid') . "SELECT recur.trigger_now('$_[0]')" });
my @names = sort keys %deploys;

my $gate = close_gate($node);
sql($node, join '', map { schedule($_, 'forbid', $GATE) } @names);
wait_at_gate($node, scalar @names);
sql($node, $deploys{$_}->($_)) for @names;
let_a_second_pass();
is(sql($node, 'SELECT count(*) ' . started($_)), 0, "$_: nothing starts beside the old job") for @names;
$gate->quit;
goes_on_ok($_, 'the new schedule runs after it') for @names;

# Neither transaction sees what the other has done.
$gate = close_gate($node);
sql($node, schedule($_, 'wait', $GATE)) for 'ends meanwhile', 'ends meanwhile, removed before';
wait_at_gate($node, 2);
sql($node, unschedule('ends meanwhile, removed before'));
my $deploy = open_session($node);
$deploy->query_safe('BEGIN;' . replace('ends meanwhile', 'wait') . schedule('ends meanwhile, removed before', 'wait'));
$gate->quit;
wait_until($node, q{SELECT bool_and(state = 'succeeded') FROM recur.jobs WHERE schedule_name LIKE 'ends meanwhile%'});
$deploy->query_safe('COMMIT');
$deploy->quit;
goes_on_ok($_, 'an old job that ends before the deploy commits is not waited for')
  for 'ends meanwhile', 'ends meanwhile, removed before';

# Two removed namesakes each have a job running, and either may end first.
my $holder = open_session($node);
$holder->query_safe('SELECT pg_advisory_lock(key) FROM generate_series(11, 14) key');
my %keys = ('older ends first' => [ 11, 12 ], 'newer ends first' => [ 14, 13 ]);
my $waiting = 0;
for my $name (sort keys %keys)
{
	for my $key (@{ $keys{$name} })
	{
		sql($node, qq{
			SELECT recur.schedule('$name', '0 0 1 1 *', 'SELECT pg_advisory_xact_lock_shared($key)', overlap => 'allow');
			SELECT recur.trigger_now('$name')});
		wait_at_gate($node, ++$waiting);
		sql($node, unschedule($name));
	}
	sql($node, schedule($name, 'forbid'));
}
$holder->query_safe('SELECT pg_advisory_unlock(11), pg_advisory_unlock(13)');
let_a_second_pass();
is(sql($node, 'SELECT count(*) ' . started($_)), 0, "$_: the other is still waited for") for sort keys %keys;
$holder->quit;
goes_on_ok($_, 'and then the new schedule runs') for sort keys %keys;

# A clean shutdown gives the old job its attempt back, and it starts again.
my $old = sql($node, schedule('restarted', 'forbid', 'SELECT pg_sleep(3600)'));
my $old_job = "FROM recur.jobs WHERE schedule_id = $old";
wait_for_value($node, "SELECT state $old_job", 'running');
sql($node, replace('restarted', 'forbid'));
$node->restart;
wait_for_value($node, "SELECT state, started_at > pg_postmaster_start_time() $old_job", 'running|t');
let_a_second_pass();
is(sql($node, 'SELECT count(*) ' . started('restarted')), 0, 'restarted: the old job is still waited for');
sql($node, "SELECT recur.cancel(id) $old_job");
goes_on_ok('restarted', 'until it is cancelled');

# The old job would have been tried again, had its schedule stayed.
my $bill = qq{SELECT recur.schedule('bill', '0 0 1 1 *', '$GATE; SELECT 1/0', catch_up => 'backfill',
	starts_at => '2020-01-01', ends_at => '2020-01-01');};
my $verdict = q{SELECT verdict, error FROM recur.status WHERE name = 'bill'};
$gate = close_gate($node);
sql($node, $bill);
wait_at_gate($node);
sql($node, unschedule('bill') . $bill);
$gate->quit;
wait_for_value($node, $verdict, 'failing|division by zero', 'under backfill, an old job that fails is an open failure of the new schedule');
sql($node, q{SELECT recur.alter_schedule('bill', command => 'SELECT'); SELECT recur.rerun_days('bill', '2020-01-01')});
wait_for_value($node, $verdict, 'finished|', 'until its day is run again');

add_roles($node, 'leaver', 'taker');
sql_as($node, 'leaver', schedule('taken', 'forbid', 'SELECT pg_sleep(3600)'));
wait_until($node, q{SELECT count(*) = 1 FROM recur.jobs WHERE schedule_name = 'taken' AND state = 'running'});
sql_as($node, 'leaver', unschedule('taken'));
sql_as($node, 'taker', schedule('taken', 'forbid'));
goes_on_ok('taken', 'no schedule waits for a job that its owner can neither see nor cancel');

$node->stop;
done_testing();
