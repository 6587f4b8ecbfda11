# health() tells occurrences that are lost for lack of executors from those lost to a slow job or an outage.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
my $short = q{SELECT NOT ok FROM recur.health() WHERE name = 'executor_shortage'};

sub start_afresh
{
	sql($node, q{SELECT recur.unschedule(name) FROM recur.schedules});
	wait_until($node, 'SELECT count(*) = 0 FROM recur.jobs WHERE finished_at IS NULL');
	sql($node, 'DELETE FROM recur.skips; DELETE FROM recur.jobs');
	return;
}

for my $overlap (qw(wait forbid))
{
	my $gate = close_gate($node);
	enqueue($node, $GATE);
	wait_at_gate($node);
	sql($node, "SELECT recur.schedule('starved', '* * * * * *', 'SELECT 1', overlap => '$overlap')");
	wait_until($node, $short, "$overlap: while another job has the only executor");
	$gate->quit;
	wait_until($node, q{SELECT count(*) >= 2 FROM recur.jobs WHERE schedule_name = 'starved' AND state = 'succeeded'});
	is(sql($node, $short), 't', "$overlap: and for a while afterwards");
	start_afresh();
}

# By hand from here on: on a loaded machine, a real job may well wait a second for its executor.
sql($node, q{ALTER SYSTEM SET recur.enabled = off; SELECT pg_reload_conf()});
wait_until($node, q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type ~ 'pg_recur (scheduler|executor)'});
for my $overlap (qw(wait forbid))
{
	is( sql($node, qq{
			DO \$\$
			DECLARE
				due timestamptz := date_trunc('second', now()) - interval '4 seconds';
			BEGIN
				PERFORM recur.schedule('slow $overlap', '* * * * * *', 'SELECT 1', overlap => '$overlap');
				UPDATE recur.schedules SET next_fire_at = due;
				PERFORM recur.tick(due);
				UPDATE recur.jobs SET state = 'succeeded', attempt = 1, started_at = due, finished_at = now();
				PERFORM recur.tick(now());
			END
			\$\$;
			SELECT count(*) FROM recur.skips; $short}),
		"1\nf",
		"$overlap: not for skips behind a slow job, nor for the late job that a catch-up makes");
	start_afresh();
}

done_testing();
