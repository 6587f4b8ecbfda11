# Monthly invoices on top of a daily roll-up, as a user would write them, through failures, repairs and
# deploys. Whatever happens, each call is billed once, in its month on the schedule's clock.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, 'app');
sql($node, 'CREATE SCHEMA app AUTHORIZATION app');
sub as_app { return sql_as($node, 'app', $_[0]) }

as_app(q{
	CREATE TABLE calls AS SELECT customer, at FROM generate_series(1, 2) customer,
		generate_series(timestamptz '2020-01-01 00:00 America/New_York', '2020-04-30 23:00 America/New_York', '1 hour') at;
	CREATE TABLE daily (day date, customer int, calls bigint, PRIMARY KEY (day, customer));
	CREATE TABLE invoices (month date, customer int, calls bigint, PRIMARY KEY (month, customer));
	CREATE TABLE faults AS VALUES ('2020-02-10'), ('2020-03-01 2');
	CREATE FUNCTION fail_at(what text) RETURNS int RETURN 1 / (1 - (SELECT count(*) FROM faults WHERE column1 = what));
	CREATE FUNCTION bill(payload jsonb) RETURNS void BEGIN ATOMIC
		SELECT fail_at(day || ' ' || (payload ->> 'customer')) FROM recur.occurrence();
		INSERT INTO invoices SELECT o.day - interval '1 month', customer, sum(calls) FROM daily d, recur.occurrence() o
		WHERE customer = (payload ->> 'customer')::int AND d.day >= o.day - interval '1 month' AND d.day < o.day
		GROUP BY 1, 2 ON CONFLICT DO NOTHING;
	END;
	SELECT recur.set_calendar('bank')});

my $options = q{time_zone => 'America/New_York', catch_up => 'backfill', max_attempts => 1, starts_at => '2020-01-02'};

sub deploy
{
	my ($ends_at, $hour) = @_;
	return as_app(qq{
		SELECT recur.unschedule('daily'), recur.unschedule('billing');
		SELECT recur.schedule('daily', '0 0 * * *', \$\$
			SELECT fail_at(day::text) FROM recur.occurrence();
			INSERT INTO daily SELECT day - 1, customer, count(*) FROM calls, recur.occurrence()
			WHERE at >= period_start AND at < period_end GROUP BY 1, 2\$\$, ends_at => '$ends_at', $options);
		SELECT recur.schedule('billing', '0 $hour 1 * *', \$\$
			SELECT recur.step('bill', handler => 'bill', for_each => '{"{\\"customer\\": 1}", "{\\"customer\\": 2}"}', max_attempts => 1)\$\$,
			calendar => 'bank', when_closed => 'next', after => '{daily}', ends_at => '$ends_at', $options)});
}

my $status = q{SELECT name, verdict FROM recur.status ORDER BY name};
my $billed = q{SELECT string_agg(to_char(month, 'Mon ') || calls, ', ' ORDER BY month, customer) FROM app.invoices};

deploy('2020-03-15', 6);
wait_until($node, 'SELECT max(day) = $$2020-03-13$$ FROM app.daily');
wait_for_value($node, $billed, 'Jan 744, Jan 744', 'January is billed, though a holiday has moved its run');
is(sql($node, q{SELECT day, blocked_by FROM recur.jobs WHERE schedule_name = 'billing' AND state = 'pending'}),
	'2020-03-01|schedule', 'February waits for the day that has failed');

as_app(q{DELETE FROM faults WHERE column1 = '2020-02-10'; SET timezone = 'Asia/Tokyo'; SELECT recur.rerun_days('daily', '2020-02-10')});
wait_for_value($node, $billed, 'Jan 744, Jan 744, Feb 696', 'and goes on once that is run again');
wait_for_value($node, $status, "billing|failing\ndaily|finished", 'one customer\'s step has failed');

deploy('2020-04-15', 3);
wait_for_value($node, $billed, 'Jan 744, Jan 744, Feb 696, Mar 743, Mar 743', 'a deploy at another hour bills only the new month');
wait_until($node, 'SELECT count(*) = 0 FROM recur.jobs WHERE finished_at IS NULL');
is(sql($node, $status), "billing|failing\ndaily|finished", 'and keeps the failure in sight');

as_app(q{
	INSERT INTO invoices VALUES ('2020-02-01', 2, 696);
	SELECT recur.mark_done(id, 'billed by hand') FROM recur.jobs WHERE step = 'bill' AND state = 'failed'});
wait_for_value($node, $status, "billing|finished\ndaily|finished", 'until it is marked done');

is( as_app(q{
		BEGIN;
		DELETE FROM invoices;
		SELECT FROM recur.try_run('billing', '2020-04-20');
		SELECT month, sum(calls) FROM invoices GROUP BY 1;
		ROLLBACK}),
	'2020-03-01|1486',
	'a trial run bills the same month');
is(sql($node, q{SELECT count(*), count(DISTINCT day) FROM recur.jobs WHERE schedule_name = 'billing' AND run_id IS NULL}),
	'3|3', 'each month has had one job');

done_testing();
