# Calls in a prepared transaction take effect at COMMIT PREPARED, also across a restart.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'max_prepared_transactions = 5');

# Well within the minute after which the workers would look by themselves.
my @promptly = (timeout => $ENV{RECUR_VALGRIND} ? undef : 30);

sub prepare
{
	my ($name, $query) = @_;
	return $node->safe_psql('postgres', "BEGIN; $query; PREPARE TRANSACTION '$name'");
}

sub finish { return $node->safe_psql('postgres', "$_[0] PREPARED '$_[1]'") }
sub state_of { return "SELECT state FROM recur.jobs WHERE id = $_[0]" }

my $enqueue = q{SELECT recur.enqueue('SELECT 1')};
my $committed = prepare('committed', $enqueue);
my $rolled_back = prepare('rolled back', $enqueue);
my $restarted = prepare('restarted', $enqueue);
wait_for_value($node, state_of($node->safe_psql('postgres', $enqueue)),
	'succeeded', 'prepared jobs do not hold up a later one', @promptly);

finish('ROLLBACK', 'rolled back');
finish('COMMIT', 'committed');
wait_for_value($node, state_of($committed), 'succeeded', 'a job runs at COMMIT PREPARED', @promptly);
is($node->safe_psql('postgres', state_of($rolled_back)), '', 'ROLLBACK PREPARED leaves no job');

prepare('schedule', q{SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1')});
$node->stop('immediate');
$node->start;
wait_for_value($node, state_of($node->safe_psql('postgres', $enqueue)), 'succeeded');
finish('COMMIT', 'restarted');
wait_for_value($node, state_of($restarted), 'succeeded', 'a job prepared before a crash runs', @promptly);
finish('COMMIT', 'schedule');
wait_until($node, q{SELECT count(*) > 0 FROM recur.jobs WHERE schedule_name = 'beat' AND state = 'succeeded'},
	'a schedule prepared before a crash fires', @promptly);

prepare('pause', q{SELECT recur.pause('beat')});
$node->safe_psql('postgres', q{SELECT recur.schedule('other', '* * * * * *', 'SELECT 1')});
wait_until($node, q{SELECT count(*) > 1 FROM recur.jobs WHERE schedule_name = 'other' AND state = 'succeeded'},
	'a schedule that a prepared transaction has locked does not hold up another', @promptly);
finish('ROLLBACK', 'pause');
my $now = $node->safe_psql('postgres', 'SELECT now()');
wait_until($node, "SELECT count(*) > 0 FROM recur.jobs WHERE schedule_name = 'beat' AND scheduled_for > '$now'",
	'it goes on after ROLLBACK PREPARED', @promptly);

my $sleeper = $node->safe_psql('postgres', q{SELECT recur.enqueue('SELECT pg_sleep(3600)')});
wait_for_value($node, state_of($sleeper), 'running');
prepare('cancel', "SELECT recur.cancel($sleeper)");
is($node->safe_psql('postgres', state_of($sleeper)), 'running', 'a prepared cancel does nothing yet');
finish('COMMIT', 'cancel');
wait_for_value($node, state_of($sleeper), 'cancelled', 'it interrupts the job at COMMIT PREPARED', @promptly);

$node->stop;
done_testing();
