# The library beside an older and a newer version of the extension's SQL objects.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurBackup qw(let_time_pass);
use RecurTest;
use Test::More;

my $node = start_node('main');
my $version = sql($node, q{SELECT extversion FROM pg_extension WHERE extname = 'pg_recur'});
sql($node, 'CREATE DATABASE app');

sub app { return sql($node, $_[0], db => 'app') }

sub times_logged
{
	my ($pattern) = @_;
	return scalar grep { /$pattern/ } split /\n/, slurp_file($node->logfile);
}

sub runs_a_job
{
	my ($name) = @_;
	return is(outcome($node, app(q{SELECT recur.enqueue('SELECT 1')}), db => 'app'), 'succeeded', $name);
}

app(q{CREATE EXTENSION pg_recur VERSION '0.1.0'});
runs_a_job('a job runs on the tables of 0.1.0');

# Each call of 0.1.0 that reaches the tables, through its old declaration.
is( app(q{
		SELECT recur.schedule('yearly', '0 0 1 1 *', queue => 'mail', catch_up => 'backfill', max_backfill => 2,
			starts_at => '2020-01-01') > 0, recur.tick() >= 0}),
	't|t', 'schedule and tick');
wait_for_value($node, q{SELECT count(*) FILTER (WHERE held), count(*) FROM recur.jobs WHERE queue = 'mail'},
	'1|2', 'overlap holds a job', db => 'app');
is( app(q{
		SELECT recur.pause('yearly');
		SELECT count(*) FROM recur.claim('mail');
		SELECT recur.resume('yearly');
		SELECT recur.extend_lease(id, attempt, '1 hour'), recur.complete(id, attempt) FROM recur.claim('mail', 10)}),
	"t\n0\nt\nt|t", 'pause, resume, claim, extend_lease and complete');
wait_for_value($node, q{SELECT recur.fail(id, attempt, 'no') FROM recur.claim('mail')}, 't', 'the held job goes on, and fail', db => 'app');
is( app(q{
		SELECT recur.enqueue(queue => 'keyed', unique_key => 'k') AS id \gset
		SELECT recur.enqueue(queue => 'keyed', unique_key => 'k') = :id, recur.cancel(:id), recur.retry(:id), recur.cancel(:id);
		SELECT recur.trigger_now('yearly') > 0;
		SELECT name FROM recur.status;
		SELECT count(*) > 0 FROM recur.forecast('2 years');
		SELECT name FROM recur.health() WHERE NOT ok;
		SELECT recur.unschedule('yearly')}),
	"t|t|t|t\nt\nyearly\nt\nt", 'unique_key, cancel, retry, trigger_now, status, forecast, health and unschedule');
app('CREATE PROCEDURE check_job(payload jsonb) BEGIN ATOMIC SELECT 1 / (attempt - 1) FROM recur.current_job(); END');
is(outcome($node, app(q{SELECT recur.enqueue(handler => 'check_job', retry_delay => '0')}), db => 'app'),
	'succeeded 22012', 'a handler, current_job and a retry');
like(error_as($node, undef, "DROP INDEX recur.jobs_ready", db => 'app'), qr/cannot drop or rename/, 'the old tables are guarded');

my $update_available = qr/LOG: .*update.*available/;
sql($node, q{SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = 'app'});
runs_a_job('new workers take over');
is(times_logged($update_available), 1, 'the log says once that an update is available');

app('ALTER EXTENSION pg_recur UPDATE');
runs_a_job('a job runs after the update');
my $version_row = q{SELECT ok, detail FROM recur.health() WHERE name = 'version'};
is(app($version_row), 't|', "health() is content with the version");

# As after going back to older files, or on a standby of a primary that is ahead.
app(q{SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1')});
sql($node, 'ALTER DATABASE app SET recur.enabled = off');
app(q{UPDATE pg_extension SET extversion = '9.9.9' WHERE extname = 'pg_recur'});
$node->restart;
my $jobs = 'SELECT count(*), count(finished_at) FROM recur.jobs';
my $jobs_before = app($jobs);
sql($node, 'ALTER DATABASE app RESET recur.enabled');

my $both = qr/9\.9\.9.*\Q$version\E|\Q$version\E.*9\.9\.9/;
wait_for_log($node, $both);
let_time_pass($node);
is(app($jobs), $jobs_before, 'a newer version stops the workers of its database, and of no other');
is(times_logged($both), 1, 'the log says so once');
like(app($version_row), qr/^f\|.*$both/, 'so does health()');
like(error_as($node, undef, "SELECT recur.$_", db => 'app'), qr/ERROR: .*$both/, "$_ names both versions")
  for q{enqueue('SELECT 1')}, q{schedule('x', '* * * * *', 'SELECT 1')}, q{pause('beat')}, 'cancel(1)', q{claim('mail')}, 'tick()';

app(qq{UPDATE pg_extension SET extversion = '$version' WHERE extname = 'pg_recur'});
$node->restart;
runs_a_job('jobs run again once the versions agree');
is(times_logged($update_available), 1, 'and the update is not offered again');

$node->stop;
done_testing();
