# recur.occurrence() inside jobs that the workers run.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, 'app');
sql($node, q{
	CREATE TABLE seen (who text, day date, period_start timestamptz, period_end timestamptz, time_zone text);
	CREATE TABLE broken ();
	GRANT ALL ON seen, broken TO app;
	CREATE FUNCTION note(who text) RETURNS void BEGIN ATOMIC
		INSERT INTO seen SELECT who, * FROM recur.occurrence() WHERE 1 / (1 - (SELECT count(*) FROM broken)) = 1;
	END;
	CREATE FUNCTION note_handler(jsonb) RETURNS void RETURN note('handler');
	SELECT recur.set_calendar('bank')});

sub as_app { return sql_as($node, 'app', $_[0]) }

sub seen_is
{
	my ($expected, $test) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	wait_for_value($node, 'SELECT * FROM seen ORDER BY who', $expected, $test);
	sql($node, 'DELETE FROM seen');
	return;
}

sub monthly
{
	my ($name, $command, $more) = @_;
	return as_app(qq{
		SELECT recur.schedule('$name', 'extended 0 22 L * *', \$\$$command\$\$, 'America/New_York', 'backfill', calendar => 'bank',
			when_closed => 'next', starts_at => '2020-10-15', ends_at => '2020-11-15', max_attempts => 1)});
}

# October 31 was a Saturday.
my $october = '2020-10-31|2020-10-01 02:00:00+00|2020-11-03 03:00:00+00|America/New_York';

monthly('bill', q{SELECT note('first'), recur.step('a', 'SELECT note(''step''), recur.step(''b'', handler => ''note_handler'')')});
my $all = "first|$october\nhandler|$october\nstep|$october";
seen_is($all, 'a job, its step and that step\'s handler have the day that was named');

as_app(q{SET timezone = 'Asia/Tokyo'; SELECT recur.rerun_days('bill', '2020-10-31')});
seen_is($all, 'so has a rerun');
as_app(q{SELECT recur.trigger_now('bill')});
seen_is($all, 'and trigger_now has the latest occurrence');

sql($node, 'INSERT INTO broken DEFAULT VALUES');
monthly('fails', q{SELECT note('retried')});
my $failed = q{FROM recur.jobs WHERE schedule_name = 'fails' AND state = 'failed'};
wait_until($node, "SELECT count(*) = 1 $failed");
sql($node, 'DELETE FROM broken');
as_app(qq{SELECT recur.alter_schedule('fails', '0 5 * * *'); SELECT recur.retry(id) $failed});
seen_is("retried|$october", 'a run keeps its period through a failure and a change of timing');

my $gate = close_gate($node);
monthly('gone', "$GATE; SELECT note('orphan')");
wait_at_gate($node);
as_app(q{SELECT recur.unschedule('gone')});
$gate->quit;
seen_is("orphan|$october", 'and when its schedule is removed under it');

is(outcome($node, enqueue($node, 'SELECT recur.occurrence()', 'max_attempts => 1')),
	'failed 55000', 'a job of no schedule has no occurrence');

as_app(q{SELECT recur.schedule('out', '0 0 * * *', queue => 'q', starts_at => '2020-01-02', ends_at => '2020-01-02')});
wait_until($node, q{SELECT count(*) = 1 FROM recur.jobs WHERE queue = 'q'});
is( as_app(q{SELECT day, period_start, period_end FROM recur.claim('q')}),
	'2020-01-02|2020-01-01 00:00:00+00|2020-01-02 00:00:00+00',
	'an outside worker finds the same in the row');

done_testing();
