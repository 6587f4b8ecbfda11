# HTTP jobs of schedules: periods, steps, failures that stay open, and try_run.
#
# Packages: python3
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurHttp;
use RecurTest;
use Test::More;

my ($node, $mock) = start_http_node('main');
my $THREE_DAYS = q{'0 8 * * *', catch_up => 'backfill', time_zone => 'Asia/Tokyo',
	starts_at => '2020-03-01 00:00+09', ends_at => '2020-03-04 00:00+09'};

sub as_app { return sql_as($node, 'app', @_) }
sub requests_to { my ($path) = @_; return grep { $_->{line} =~ m{/hooks/$path } } $mock->requests }
sub header_values { my ($path, $name) = @_; return join ' ', map { $_->{headers}{$name} // 'none' } requests_to($path) }
sub wait_for_runs { return wait_for_value($node, "SELECT count(*) FROM recur.runs WHERE schedule_name = '$_[0]' AND state = '$_[1]'", $_[2]) }

as_app("SELECT recur.schedule('daily', $THREE_DAYS, queue => 'http:api/daily')");
wait_for_runs('daily', 'succeeded', 3);
is(header_values('daily', 'recur-day'), '2020-03-01 2020-03-02 2020-03-03', "a backfill is sent in order, with the days of the schedule's clock");
is(header_values('daily', 'recur-period-start'), '2020-02-28T23:00:00Z 2020-02-29T23:00:00Z 2020-03-01T23:00:00Z', 'and periods');
is(header_values('daily', 'recur-period-end'), '2020-02-29T23:00:00Z 2020-03-01T23:00:00Z 2020-03-02T23:00:00Z', 'that meet');

as_app(q{SELECT recur.rerun_days('daily', '2020-03-02')});
wait_for_runs('daily', 'succeeded', 4);
is((requests_to('daily'))[-1]{headers}{'recur-day'}, '2020-03-02', 'a rerun names its day');
my %keys = map { $_ => 1 } split ' ', header_values('daily', 'idempotency-key');
is(scalar keys %keys, 4, 'and has a key of its own, so that the service does not take it for a repeat');

as_app(
	qq{SELECT recur.schedule('fan', $THREE_DAYS, command => \$\$
		SELECT recur.step('send', queue => 'http:api/fan', for_each => ARRAY['{"n": 1}', '{"n": 1}']::jsonb[])\$\$)});
wait_for_runs('fan', 'succeeded', 3);
is(header_values('fan', 'recur-day'), join(' ', map { ("2020-03-0$_") x 2 } 1 .. 3), "a step has its run's day");
is(header_values('fan', 'recur-schedule'), join(' ', ('fan') x 6), 'and schedule');
%keys = map { $_ => 1 } split ' ', header_values('fan', 'idempotency-key');
is(scalar keys %keys, 6, 'and each of its jobs has a key, also with one payload');

is(as_app(q{BEGIN; SELECT count(*) FROM recur.try_run('fan', '2020-03-02'); SELECT count(*) FROM recur.try_run('daily', '2020-03-02'); ROLLBACK}),
	"3\n1", 'try_run lists HTTP jobs');
outcome($node, http_job($node, 'api'));
is(requests_to('fan') + requests_to('daily'), 10, 'and sends none');

sql(
	$node, q{
	CREATE TABLE alerts (payload jsonb);
	GRANT INSERT ON alerts TO app;
	CREATE FUNCTION alert(jsonb) RETURNS void LANGUAGE sql AS 'INSERT INTO alerts VALUES ($1)';
	ALTER DATABASE postgres SET recur.on_failure = 'public.alert'});
as_app(
	q{
	SELECT recur.schedule('refused', '0 8 * * *', queue => 'http:api/refused', catch_up => 'backfill',
		payload => '{"answers": [{"status": 403, "body": "no"}, {}]}', starts_at => '2020-03-01Z', ends_at => '2020-03-02Z');
	SELECT recur.schedule('behind', '0 9 * * *', queue => 'http:api/behind', catch_up => 'backfill', after => '{refused}',
		starts_at => '2020-03-01Z', ends_at => '2020-03-02Z')});
wait_for_value($node, q{SELECT payload ->> 'sqlstate', payload ->> 'error' FROM alerts}, '38000|HTTP 403: no', 'a refusal reaches on_failure');
is(as_app(q{SELECT verdict, error FROM recur.status WHERE name = 'refused'}), 'failing|HTTP 403: no', 'and recur.status');
wait_until($node, q{SELECT blocked_by = 'schedule' FROM recur.jobs WHERE schedule_name = 'behind'}, 'and holds up a schedule behind it');
as_app(q{SELECT recur.retry(id) FROM recur.jobs WHERE schedule_name = 'refused'});
wait_for_runs('behind', 'succeeded', 1);
is(scalar requests_to('behind'), 1, 'until a retry has succeeded');

my $id = as_app(q{SELECT recur.enqueue($$SELECT recur.step('call', queue => 'http:api', payload => '{"answers": [{"act": "hang"}]}')$$)});
$mock->wait_for_hanging(1);
as_app("SELECT recur.cancel($id)");
$mock->wait_for_hanging(0, "cancelling a run cuts off its step's request");

as_app(q{SELECT recur.set_limit('paced', rate => 1, per => '200 ms')});
as_app(http_call('api', {}, "limit_name => 'paced'") . ' FROM generate_series(1, 4)');
wait_for_value($node, q{SELECT count(*) FROM recur.jobs WHERE limit_name = 'paced' AND state = 'succeeded'}, 4);
is(sql($node, q{SELECT max(started_at) - min(started_at) >= '600 ms' FROM recur.jobs WHERE limit_name = 'paced'}), 't', 'a rate paces requests');

is(sql($node, q{SELECT string_agg(name || ': ' || detail, ' ') FROM recur.health() WHERE NOT ok}), '', 'health is content');
unlike(slurp_file($node->logfile), qr/WARNING:  (?!pg_recur is short)|exited with/, 'the worker had no trouble');
done_testing();
