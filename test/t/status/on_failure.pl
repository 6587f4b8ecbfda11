# recur.on_failure: whom it pages, with what, and that a handler which fails is shown and causes no loop.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use JSON::PP;
use RecurRuns;
use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, qw(app other));
sql($node, q{
	CREATE TABLE pages (handler text, role name DEFAULT current_user, failure jsonb);
	GRANT INSERT ON pages TO PUBLIC;
	CREATE FUNCTION page(jsonb) RETURNS void LANGUAGE sql AS $$INSERT INTO pages VALUES ('page', DEFAULT, $1)$$;
	CREATE FUNCTION mail(jsonb) RETURNS void LANGUAGE sql AS $$INSERT INTO pages VALUES ('mail', DEFAULT, $1)$$;
	CREATE FUNCTION bill(payload jsonb) RETURNS integer RETURN 1 / (payload ->> 'items')::integer;
	ALTER DATABASE postgres SET recur.on_failure = page});

# A run's end enqueues its handler's job in the same transaction, so a loop would never leave all jobs finished.
sub settle { return wait_until($node, 'SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs') }

# Who was paged since the last call, and the payload of the first.
sub paged
{
	settle();
	my @pages = map { [ split /\|/, $_, 2 ] } split /\n/,
	  sql($node, q{DELETE FROM pages RETURNING handler || ' as ' || role, failure});
	my $who = join ', ', sort map { $_->[0] } @pages;
	return wantarray ? ($who, @pages ? decode_json($pages[0][1]) : {}) : $who;
}

sub check { return sql($node, q{SELECT concat_ws(' ', ok, detail, remedy) FROM recur.health() WHERE name = 'failure_handlers'}, @_) }

my $id = enqueue_as($node, 'app', undef, q{handler => 'bill', payload => '{"tenant": 7, "items": 0}'});
my ($who, $failure) = paged();
is($who, 'page as app', "the database's handler runs as the job's owner");
ok(delete $failure->{scheduled_for}, 'it is told for when');
is_deeply($failure,
	{ run_id => $id, job_id => $id, schedule_name => undef, step => undef, state => 'failed', sqlstate => '22012',
	  error => 'division by zero', payload => { tenant => 7, items => 0 } },
	'and of which job, why, and with what payload');

$id = enqueue_as($node, 'app', q{
	SELECT recur.step('bill', handler => 'bill', for_each => ARRAY[jsonb '{"items": 1}', '{"items": 0}'])});
($who, $failure) = paged();
my $culprit = sql($node, "SELECT id FROM recur.jobs WHERE run_id = $id AND state = 'failed'");
is_deeply([ $who, @$failure{qw(run_id job_id step payload)} ], [ 'page as app', $id, $culprit, 'bill', { items => 0 } ],
	'a run pages once, for the step that failed');
is(error_as($node, 'app', "SELECT recur.mark_done($id)") . run_outcome($node, $id) . paged(), 'succeeded: bill succeeded',
	'mark_done ends it, and pages nobody');

enqueue_as($node, 'app', 'SELECT 1 / 0', q{payload => to_jsonb(repeat('x', 1024 * 1024 - 20))});
($who, $failure) = paged();
is_deeply([ $who, @$failure{qw(sqlstate payload)} ], [ 'page as app', '22012', undef ], 'a payload that would not fit is left out');

my $listener = open_session($node);
my $heard = $listener->query_safe('LISTEN recur_failed');
$id = enqueue_as($node, 'app', undef, q{queue => 'unworked', expires_after => '10 ms'});
($who, $failure) = paged();
is_deeply([ $who, @$failure{qw(state sqlstate error)} ], [ 'page as app', 'expired', undef, 'the job did not start before it expired' ],
	'a job that expires pages too');
ok(poll(sub { ($heard .= $listener->query_safe('SELECT 1')) =~ /"recur_failed" with payload "$id"/ }), 'and notifies recur_failed');
ok(wait_for_log($node, qr/pg_recur job $id did not start before it expired/), 'and is logged');
$listener->quit;

sql($node, q{SELECT recur.cancel(recur.enqueue('SELECT 1 / 0'))});
is(paged(), '', 'one that is cancelled does not');

sql($node, q{ALTER ROLE other SET recur.on_failure = 'public.mail'});
enqueue_as($node, $_, 'SELECT 1 / 0') for qw(app other);
is(paged(), 'mail as other, page as app', "a role's setting comes before the database's");
enqueue_as($node, 'other', 'SELECT 1 / 0', q{on_failure => 'page'});
is(paged(), 'page as other', "and a job's own handler before both");
enqueue_as($node, 'other', undef, q{queue => 'q'});
work_off($node, 'q', error => 'bounced');
is(paged(), 'mail as other', 'it is that of the owner, whoever ends the job');
sql($node, q{ALTER ROLE other SET recur.on_failure = ''});
enqueue_as($node, 'other', 'SELECT 1 / 0');
is(paged(), '', 'an empty one names none');
like(error_as($node, 'app', 'ALTER ROLE app SET recur.on_failure = mail'), qr/permission denied/, 'only a superuser sets it');
is(check(), 't', 'health() is content so far');

# Fails a job of app's under a handler, and returns how many jobs came of that. Those that can be retried get no delay.
sub fail_under
{
	my ($handler) = @_;
	sql($node, "DELETE FROM recur.jobs; ALTER DATABASE postgres SET recur.on_failure = '$handler'");
	enqueue_as($node, 'app', 'SELECT 1 / 0');
	my $jobs;
	poll(sub {
		($jobs, my $unfinished) = split /\|/, sql($node, q{
			UPDATE recur.jobs SET run_at = now() WHERE state = 'pending' AND run_at > now();
			SELECT count(*) - 1, count(*) - count(finished_at) FROM recur.jobs});
		return !$unfinished || $jobs > 10;
	});
	return $jobs;
}

sql($node, q{ALTER DATABASE postgres SET recur.on_failure = 'public.pager'});
like(check(), qr/^f Role "\w+" cannot call public\.pager, which recur\.on_failure names/, 'a missing handler shows before it is needed');
is(fail_under('public.pager'), 1, 'it gets one job');
sql($node, 'ALTER DATABASE postgres SET recur.on_failure = page');
my ($untold) = check(user => 'app') =~ /^f Job (\d+), which was to tell of a failure/;
ok($untold, 'which shows although the setting has been mended');
is(check(user => 'other'), 't', 'but not to a stranger');
sql($node, "SELECT recur.mark_done($untold)");
is(check(), 't', 'until it is marked done');

sql($node, q{
	CREATE TABLE pager_is_down AS SELECT true AS is_down;
	GRANT SELECT ON pager_is_down TO app;
	CREATE FUNCTION flaky(jsonb) RETURNS void RETURN (SELECT recur.give_up('the pager is down') FROM pager_is_down)});
is(fail_under('flaky'), 1, 'a handler that fails gets one job');
like(check(), qr/^f Job \d+, .* has failed itself: the pager is down\. .*recur\.retry/, 'and shows');
sql($node, 'DELETE FROM pager_is_down');
enqueue_as($node, 'app', 'SELECT 1 / 0');
settle();
is(check(), 't', 'until it has worked again');

sql_as($node, 'app', q{
	SELECT recur.schedule('alarm', '0 0 1 1 *', 'SELECT 1 / 0', max_attempts => 1, on_failure => 'page')});
for (
	[ enqueues => 2, q{SELECT recur.enqueue('SELECT 1 / 0', max_attempts => 1)} ],
	[ 'enqueues what enqueues' => 3, q{SELECT recur.enqueue($j$SELECT recur.enqueue('SELECT 1 / 0', max_attempts => 1)$j$)} ],
	[ 'has a step' => 2, q{SELECT recur.step('send', 'SELECT 1 / 0', max_attempts => 1)} ],
	[ triggers => 2, q{SELECT recur.trigger_now('alarm')} ],
	[ reruns => 2, q{SELECT recur.rerun_days('alarm', '2020-01-01')} ])
{
	my ($what, $jobs, $body) = @$_;
	sql($node, "CREATE OR REPLACE PROCEDURE relay(jsonb) LANGUAGE sql AS \$\$$body\$\$");
	is(fail_under('relay'), $jobs, "a handler that $what: that failure calls no handler");
	like(check(), qr/^f .* division by zero/, 'and shows');
}

done_testing();
