# Channel "recur" names a queue when it has due work: not sooner, not from writers, and not often.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;
use Time::HiRes qw(time);

my $node = start_node('main');
my $listener = open_session($node);
$listener->query_safe('LISTEN recur');

# The senders of the notifications for each queue, up to the first one for $queue.
sub hear_until
{
	my ($queue) = @_;
	my %heard;
	poll(
		sub {
			my $output = $listener->query_safe('SELECT 1');
			push @{ $heard{$1} }, $2 while $output =~ /"recur" with payload "(.*?)" .* PID (\d+)/g;
			return $heard{$queue};
		}) or die "no notification for $queue";
	return \%heard;
}

# All that has been sent so far: a new queue's notification comes after it.
sub hear_all
{
	sql($node, q{SELECT recur.enqueue(queue => 'zzz')});
	my $heard = hear_until('zzz');
	sql($node, q{SELECT recur.complete(id, attempt) FROM recur.claim('zzz')});
	delete $heard->{zzz};
	return $heard;
}

sub is_claimable_when_heard
{
	my ($queue, $name) = @_;
	hear_until($queue);
	return is(sql($node, "SELECT recur.complete(id, attempt) FROM recur.claim('$queue')"), 't', $name);
}

sql($node, q{SELECT recur.enqueue(queue => 'now')});
is_claimable_when_heard('now', 'a job that is due at its commit');

sql($node, q{SELECT recur.enqueue(queue => 'later', run_at => now() + interval '1 second')});
is_claimable_when_heard('later', 'a job that comes due later');

sql($node, q{BEGIN;
	SELECT recur.enqueue(queue => 'retried', retry_delay => '0.5 seconds');
	SELECT recur.fail(id, attempt, 'again') FROM recur.claim('retried');
	COMMIT});
is_claimable_when_heard('retried', 'a job at the end of its back-off');

sql($node, q{BEGIN;
	SELECT recur.enqueue(queue => 'lapsed', retry_delay => '0');
	SELECT recur.claim('lapsed', lease => '0.5 seconds');
	COMMIT});
is_claimable_when_heard('lapsed', 'a job whose lease has run out');

sql($node, q{SELECT recur.schedule('yearly', '0 0 1 1 *', queue => 'fired', catch_up => 'backfill',
	max_backfill => 2, starts_at => '2020-01-01')});
hear_until('fired');
is(sql($node, q{SELECT attempt FROM recur.claim('fired', 10)}), '1', 'a job of a schedule');
hear_all();

sql($node, q{SELECT recur.pause('yearly');
	SELECT recur.complete(id, attempt) FROM recur.jobs WHERE state = 'running';
	SELECT recur.enqueue(queue => 'tomorrow', run_at => now() + interval '1 day');
	BEGIN; SELECT recur.enqueue(queue => 'undone'); ROLLBACK});
is_deeply(hear_all(), {}, 'nothing for jobs that are paused, in the future or rolled back');

sql($node, q{SELECT recur.resume('yearly')});
is_claimable_when_heard('fired', 'a job of a resumed schedule');

my $started = time;
my $writer = sql(
	$node, q{SELECT pg_backend_pid();
	DO $$ BEGIN
		FOR n IN 1..3000 LOOP
			PERFORM recur.enqueue(queue => 'busy'), pg_sleep(0.001) WHERE n % 10 = 0;
			PERFORM recur.enqueue(queue => 'busy');
			COMMIT;
		END LOOP;
	END $$});
my @senders = @{ hear_all()->{busy} };
cmp_ok(scalar @senders, '<=', 5 + (time - $started) / 0.01, '3,000 commits: at most one in 10 ms');
is(scalar(grep { $_ == $writer } @senders), 0, 'and the writer itself sends none');

sql($node, q{SELECT recur.claim('busy', 10000); ALTER DATABASE postgres SET recur.enabled = off});
sql($node, q{SELECT recur.enqueue(queue => 'no scheduler')});
hear_until('no scheduler');
is(sql($node, q{SELECT count(*) FROM recur.claim('no scheduler')}), 0, 'where the workers are off, a job is announced but not handed out');
is(sql($node, q{SET recur.enabled = on; SELECT count(*) FROM recur.claim('no scheduler')}), 1, 'unless the session insists');

done_testing();
