# An HTTP job is a job: priorities, limits, steps and dumps, and how its worker comes and goes.
#
# Packages: python3
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurHttp;
use RecurTest;
use Test::More;

my ($node, $mock) = start_http_node('main');
my $HANG = { act => 'hang' };
my $WORKERS = q{FROM pg_stat_activity WHERE backend_type = 'pg_recur http'};

sub all_done { return wait_until($node, 'SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs', @_) }
sub running { return sql($node, q{SELECT count(*) FROM recur.jobs WHERE state = 'running'}) }
sub many { my $count = shift; return sql_as($node, 'app', http_call(@_) . " FROM generate_series(1, $count)") }
sub health { return sql($node, "SELECT ok, detail, remedy FROM recur.health() WHERE name = '$_[0]'", db => $_[1]) }

is(sql($node, "SELECT count(*) $WORKERS"), 0, 'without work there is no worker');
unlike(slurp_file((run_command([ 'pg_config', '--pkglibdir' ]))[0] . '/pg_recur.so'), qr/libcurl/, 'pg_recur does not link libcurl');

many(200, 'api');
all_done();
is($mock->count('requests'), 200, 'each job is sent once');
cmp_ok($mock->count('connections'), '<=', 16, 'over connections that stay open');

many(20, 'api', $HANG);
$mock->wait_for_hanging(16);
is(running(), 16, 'a server gets 16 requests at once');
is(sql($node, q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_recur executor'}), 0, 'which hold no executor');
wait_until($node, "SELECT xact_start IS NULL AND backend_xmin IS NULL $WORKERS", 'and no transaction');
add_server($node, 'single', "url '@{[ $mock->url ]}', max_requests '1'");
is(outcome($node, http_job($node, 'single')), 'succeeded', 'another server does not wait for them');
sql($node, q{ALTER SERVER api OPTIONS (ADD max_requests '600')});
$mock->wait_for_hanging(20, 'a higher max_requests counts at once');
many(480, 'api', $HANG);
$mock->wait_for_hanging(500, 'also for hundreds');
$mock->release;
all_done();

sql_as($node, 'app', join ';', 'BEGIN',
	map({ http_call("single/$_->[0]", {}, "priority => $_->[1]", "run_at => now() - interval '$_->[2] s'") }
		[ a => 5, 9 ], [ b => 3, 8 ], [ c => 3, 7 ], [ b => 3, 6 ], [ d => 1, 1 ], [ a => 2, 2 ]), 'COMMIT');
all_done();
is(join('', map { $_->{line} =~ m{/(\w) } } ($mock->requests)[ -6 .. -1 ]), 'dabcba', "priority and age order a server's jobs across paths");

sql_as($node, 'app', q{SELECT recur.enqueue(queue => 'http:api/users/' || n) FROM generate_series(1, 1000) n});
all_done('there may be a path for each job');

sql_as($node, 'app', q{SELECT recur.set_limit('pair', max_running => 2)});
many(3, 'api', $HANG, "limit_name => 'pair'");
wait_until($node, q{SELECT count(*) = 1 FROM recur.jobs WHERE blocked_by = 'limit'});
$mock->wait_for_hanging(2, 'a limit holds a job back');
$mock->release;
$mock->wait_for_hanging(1, 'until there is a place');
$mock->release;

my $id = sql_as(
	$node, 'app', q{
	SELECT recur.enqueue($run$
		SELECT recur.step('call', queue => 'http:api', payload => '{"answers": [{"body": "{\"n\": 7}"}]}');
		SELECT recur.step('use', $$SELECT recur.set_output(output #> '{body,n}') FROM recur.jobs WHERE step = 'call'$$,
		                  after => '{call}')$run$)});
wait_for_value($node, "SELECT output FROM recur.jobs WHERE run_id = $id AND step = 'use'", 7, 'a step reads the answer of the one before');

$id = http_job($node, 'api', {}, "run_at => now() + interval '0.5 s'");
is(outcome($node, $id), 'succeeded', 'a job for later is sent when it is due');

# Nothing wakes the worker for a rollback.
$id = http_job($node, 'single', $HANG);
$mock->wait_for_hanging(1);
my ($behind, $last) = map { http_job($node, 'single') } 1 .. 2;
my $session = open_session($node);
$session->query_safe("BEGIN; SELECT recur.cancel($behind); SELECT FROM recur.jobs WHERE id = $id FOR UPDATE");
$mock->release;
add_server($node, 'bystander', "url '@{[ $mock->url ]}'");
is(outcome($node, http_job($node, 'bystander')), 'succeeded', 'locked rows do not hold up the worker');
$session->query_safe('ROLLBACK');
is(join(' ', map { outcome($node, $_) } $id, $behind, $last), 'succeeded succeeded succeeded', 'which comes back to them');

$id = http_job($node, 'api', $HANG);
$mock->wait_for_hanging(1);
$session->query_safe('BEGIN; LOCK recur.jobs');
$mock->release;
poll(sub { $session->query_safe('SELECT count(*) FROM pg_locks WHERE NOT granted AND pid IN (SELECT pid ' . "$WORKERS)") })
  or die 'the worker never waited';
$session->query_safe('SELECT pg_sleep(0.3); COMMIT');
$session->quit;
is(outcome($node, $id), 'succeeded', 'an answer that comes while the table is locked is not lost');

is(health('http_servers'), 't||', 'health is fine');
sql_as($node, 'app', q{SELECT recur.schedule('yearly', '0 0 1 1 *', queue => 'http:bystander/x')});
sql($node, 'REVOKE USAGE ON FOREIGN SERVER bystander FROM app');
like(health('http_servers'), qr/^f.*\|GRANT USAGE ON FOREIGN SERVER bystander TO app$/, 'until an owner loses its server');
sql($node, 'DROP SERVER bystander');
like(health('http_servers'), qr/^f.*"bystander", which does not exist/, 'or the server goes');
sql($node, q{SELECT recur.unschedule('yearly')});

sql($node, 'CREATE DATABASE late');
sql($node, 'CREATE EXTENSION pg_recur; SELECT recur.enqueue(queue => $$mail:welcome$$), recur.enqueue(queue => $$cron:x$$)', db => 'late');
is(health('companions', 'late'), 't||', 'a colon alone makes no companion');
my ($early, $astray) = map { sql($node, http_call($_, {}, 'max_attempts => 1'), db => 'late') } 'api', 'api/../x';
like(health('companions', 'late'), qr/^f.*\|CREATE EXTENSION pg_recur_http$/, 'health misses the extension');
sql($node, q{SELECT recur.schedule('yearly', '0 0 1 1 *', queue => 'http:api')}, db => 'late');
my $verdict = q{SELECT verdict FROM recur.status};
is(sql($node, $verdict, db => 'late'), 'failing', 'and a schedule that needs it does not read ok');
sql($node, "BEGIN; CREATE EXTENSION pg_recur_http; CREATE SERVER api FOREIGN DATA WRAPPER recur_http OPTIONS (url '@{[ $mock->url ]}'); COMMIT",
	db => 'late');
is(outcome($node, $early, db => 'late'), 'succeeded', 'creating it starts the jobs that were waiting');
is(sql($node, $verdict, db => 'late'), 'ok', 'and mends the schedule');
is(outcome($node, $astray, db => 'late'), 'failed 22023', 'whose paths are checked then');

sql($node, q{CREATE USER MAPPING FOR PUBLIC SERVER api OPTIONS (headers '{"X-Key": "dumped"}')}, db => 'late');
$id = sql($node, http_call('api', [ { status => 400 }, {} ]), db => 'late');
outcome($node, $id, db => 'late');
my $dump = $node->basedir . '/late.sql';
system_or_bail('pg_dump', '--file', $dump, $node->connstr('late'));
sql($node, 'CREATE DATABASE restored');
sql($node, "\\i $dump", db => 'restored');
sql($node, "SELECT recur.retry($id)", db => 'restored');
is(outcome($node, $id, db => 'restored'), 'succeeded 38000', "a restored job goes on, with its key");
is($mock->last_request->{headers}{'x-key'}, 'dumped', 'and its secrets');

unlike(slurp_file($node->logfile), qr/WARNING:  (?!pg_recur is short)|exited with/, 'the worker had no trouble');
done_testing();
