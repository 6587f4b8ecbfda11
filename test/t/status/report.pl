# What recur.report() says, to whom, and within which bounds. test/t/status/report_browser.pl has how it looks.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main');
my $fixtures = ($ENV{RECUR_SOURCE_DIR} // '.') . '/test/fixtures';

sub report { return sql($node, 'SELECT recur.report()', @_) }

sub words_of
{
	my ($markup) = @_;
	return $markup =~ s/<title>.*?<\/title>|<[^>]*>/ /gsr =~ s/&quot;/"/gr =~ s/\s+/ /gr =~ s/^ | $//gr;
}

sub headline { return words_of($_[0] =~ /<h1>(.*?)<\/h1>/s) }

sub section
{
	my ($page, $id) = @_;
	return $page =~ /<section id="$id">(.*?)<\/section>/s ? words_of($1) : 'absent';
}

sub settle
{
	return wait_until($node, 'SELECT count(*) = 0 FROM recur.jobs WHERE finished_at IS NULL AND queue IS NULL');
}

wait_until($node, 'SELECT bool_and(ok) FROM recur.health()');
is(headline(report()), 'Nothing is scheduled', 'an empty database');
like(error_as($node, undef, "SELECT recur.report('$_')"), qr/since is out of range\nHINT/, "since $_ is refused")
  for '0', '-1 day', '1000000 years';
like(sql($node, 'SELECT recur.report(NULL)'), qr/last&nbsp;24 h/, 'NULL means the default');

sql($node, slurp_file("$fixtures/report_history.sql"));
my $page = report();
is(headline($page), 'All is well', 'a healthy day');
is(section($page, 'checks'), 'absent', 'has no failing checks');
like(section($page, 'timeline'), qr/sync-orders ok .*? 96 succeeded/, 'runs are counted');
like(section($page, 'durations'), qr/^Durations and their trend refresh-dashboards [^&]* 2\.\d&times; slower/,
	'what has slowed down comes first');
like(section($page, 'durations'), qr/sync-orders newest 100 runs 2 s median 2\.2 s p95 steady/, 'a steady schedule');
like(section($page, 'load'), qr/13\d runs in the next 24 hours/, 'the coming load');

sql($node, slurp_file("$fixtures/report_trouble.sql"));
settle();
my $run = sql($node, q{SELECT max(id) FROM recur.runs WHERE schedule_name = 'nightly-etl'});
is( sql($node, q{
		SELECT verdict, last_outcome, failures_in_a_row, last_error FROM recur.status JOIN recur.stats USING (name)
		WHERE name = 'nightly-etl'}),
	'failing|failed|1|currency "XTS" is unknown',
	'a failed run reads failing although its clean-up succeeded');

my $gate = close_gate($node);
enqueue($node, "SELECT recur.progress(3, 8, 'copying'); $GATE");
wait_at_gate($node);
$page = report();
$gate->quit;
is(headline($page), '2 schedules failing, 1 late, 1 check failing', 'the verdict');
is_deeply([ $page =~ /<section id="([\w-]+)"/g ],
	[qw(open-failures waits checks failures timeline durations running-now blocked load changes)], 'the sections');
like(section($page, 'checks'), qr/stale_schedules Schedule "refresh-dashboards"/, 'the failing check');
like(section($page, 'timeline'), qr/now nightly-etl failing .* bill-customers failing .* refresh-dashboards late .* sync-orders ok .* 4 failed, 92 succeeded/,
	'the worst come first');
my $failures = section($page, 'open-failures');
my ($unbilled, $day) = split /\|/, sql($node, q{SELECT id, scheduled_for::date FROM recur.jobs WHERE last_error LIKE '%vat_rate%'});
like($failures, qr/bill-customers 1 run not done $day \d\d:00 UTC .* "vat_rate" .* SELECT recur\.retry\($unbilled\); or SELECT recur\.mark_done\($unbilled, /,
	'an open failure has its occurrence, its error and the statements that deal with it');
like($failures, qr/currency "XTS" is unknown .* Hint: Add it/, 'the error');
like($failures, qr/NOTICE loading tenant 3.*WARNING no exchange rate/, 'its log');
like($failures, qr/Steps of run $run extract succeeded load failed &middot; 1 of 8 jobs .* refresh skipped clean up succeeded/,
	'the steps of its run');
like(section($page, 'failures'), qr/^Other failures sync-orders failed .* and 3 other failures/, 'failures are grouped');
like(section($page, 'running-now'), qr/3 of 8 done &middot; copying/, 'progress');
like(section($page, 'blocked'), qr/mail provider limit 39 jobs under a limit of 1 at once The oldest has waited 1\d min/,
	'what is blocked');
like(section($page, 'changes'), qr/purge-sessions .*? Paused refresh-dashboards .*? expect_every: none &rarr; 00:30:00/,
	'the changes');

sql($node, q{UPDATE recur.jobs SET finished_at = finished_at - interval '3 days',
                                   run_finished_at = run_finished_at - interval '3 days'
             WHERE schedule_name = 'nightly-etl'});
like(section(report(), 'open-failures'), qr/XTS/, 'an open failure is shown however old');
like(section(sql($node, "BEGIN; UPDATE recur.jobs SET is_open_failure = false WHERE id = $run; SELECT recur.report()"), 'failures'),
	qr/XTS/, 'and so is the last of a failing schedule, from before failures were kept open');

my $gap = sql($node, q{
	BEGIN;
	SELECT recur.schedule('export', '0 0 * * *', queue => 'q', catch_up => 'backfill', max_backfill => 2,
	                      starts_at => '2020-01-01', ends_at => '2020-01-09'), recur.tick();
	SELECT recur.report();
	ROLLBACK});
like(section($gap, 'open-failures') =~ s/&#39;/'/gr,
	qr/export dropped by max_backfill 7 occurrences got no job.* SELECT recur\.rerun\('export', '2020-01-03 [^']*', '2020-01-09 /,
	'what max_backfill has dropped, and how to run it');

add_roles($node, qw(stranger monitor));
sql($node, 'GRANT pg_monitor TO monitor');
unlike(report(user => 'stranger'), qr/nightly-etl|refresh-dashboards|XTS|mail provider/, 'a role sees none of the others\' rows');
is(headline(report(user => 'monitor')), headline($page), 'pg_monitor sees all');
like(sql($node, 'SET default_transaction_read_only = on; SELECT recur.report()'), qr/<\/html>$/, 'it writes nothing');

# Every list is too long, and every text is as long as it can be once escaped.
sql($node, q{
	SELECT recur.schedule(n || repeat('"', 200), n % 60 || ' ' || n / 60 % 24 || ' * * *', queue => 'q', max_attempts => 1,
	                      time_zone => CASE WHEN n > 1440 THEN 'Asia/Tokyo' ELSE 'UTC' END,
	                      starts_at => now() + interval '5 minutes')
	FROM generate_series(1, 2200) n;
	SELECT recur.alter_schedule(name, payload => to_jsonb(repeat('"', 9000))) FROM recur.schedules WHERE queue = 'q' LIMIT 30;
	INSERT INTO recur.jobs (schedule_id, schedule_name, owner, state, command, attempt, started_at, finished_at, last_error, is_open_failure)
	SELECT id, name, owner, 'failed', repeat('"', 1000), 1, at, at, repeat('"', 1000), id % 2 = 0
	FROM (SELECT * FROM recur.schedules WHERE queue = 'q' LIMIT 120) s,
	     generate_series(now() - interval '1 day', now(), '30 minutes') at;
	INSERT INTO recur.job_errors
	SELECT id, 1, finished_at, 'P0001', command, command, command, command FROM recur.jobs
	WHERE command LIKE '"%' AND finished_at > now() - interval '29 minutes';
	INSERT INTO recur.job_log
	SELECT job_id, 1, line, failed_at, 'NOTICE', message FROM recur.job_errors, generate_series(1, 20) line
	WHERE message LIKE '"%'});
enqueue($node, q{
	SELECT recur.step(n || repeat('"', 100), 'SELECT 1 / 0', ARRAY(SELECT m || repeat('"', 100) FROM generate_series(1, n - 1) m))
	FROM generate_series(1, 50) n}, 'max_attempts => 1');
settle();
$page = report();
cmp_ok(length $page, '<', 2_000_000, 'a crowded page is small');
like(section($page, 'timeline'), qr/Left out: 2,106 schedules \(22 failing, 1 late, 2,082 ok, 1 paused\)/, 'and says what it left out');
like(section($page, 'failures'), qr/without 5 lines .* Left out: [\d,]+ failed jobs/, 'of the failures');
like(section($page, 'open-failures'), qr/Left out: 41 earlier runs.* Left out: [\d,]+ open failures/, 'of the open ones');
like(section($page, 'changes'), qr/Left out: [\d,]+ earlier changes/, 'of the changes');
like(section($page, 'load'), qr/only each schedule's next run is counted/, 'and of the load');
is( sql($node, q{SELECT recur.report_graph(max(run_id)) ->> 'left_out' FROM recur.steps}),
	'20 steps and 345 arrows', 'and of a large run');

sql($node, q{CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'});
like(sql($node, q{CREATE EXTENSION pg_recur; SET client_encoding = 'LATIN1'; SELECT recur.report()}, db => 'latin'),
	qr/<meta charset="latin1">/, 'the page names the encoding that it arrives in');

done_testing();
