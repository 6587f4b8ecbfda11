# A user's way from each real release: a busy database with every kind of row is stopped, and started
# on the new library. Its dumps from before and after restore.
# Versions: one
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use RecurBackup;
use RecurLoad;
use RecurTest;
use RecurUpdate;
use Test::More;

my %bindirs = map { $_ => release_bindir('RECUR_RELEASE', $_) } @RELEASES;
my $node;

sub app { return sql($node, $_[0], db => 'app') }

sub add_waiting_work
{
	my ($version) = @_;
	app(q{
		SELECT recur.schedule('held by overlap', '0 0 1 1 *', queue => 'turns', catch_up => 'backfill', max_backfill => 2,
			starts_at => '2020-01-01');
		SELECT recur.schedule('held by pause', '0 0 1 1 *', queue => 'turns', catch_up => 'coalesce', starts_at => '2020-01-01');
		SELECT recur.schedule('stale', '0 0 1 1 *', 'SELECT 1', catch_up => 'coalesce', starts_at => '2020-01-01',
			expires_after => '1 second');
		SELECT recur.schedule('abbreviated', '0 0 1 * *', 'SELECT 1', 'CET');
		SELECT recur.tick();
		SELECT recur.pause('held by pause'), recur.tick();
		SET recur.enabled = on;
		SELECT FROM recur.claim('turns', lease => '1 day')});
	return if $version eq '0.1.0';

	# A pipeline that stops at its middle step, which is a queue's.
	app(q{
		CREATE TABLE work.piped (step text);
		SELECT recur.set_limit('narrow', max_running => 1, rate => 100), recur.set_calendar('office', '{2030-01-01}');
		SELECT recur.schedule('open days', '0 9 * * *', 'SELECT 1', calendar => 'office', when_closed => 'next');
		SELECT recur.enqueue($$
			SELECT recur.step('first', $s$INSERT INTO work.piped VALUES ('first'); DO 'BEGIN RAISE NOTICE ''done''; END'$s$, limit_name => 'narrow');
			SELECT recur.step('middle', queue => 'pipe', after => '{first}');
			SELECT recur.step('last', $s$INSERT INTO work.piped VALUES ('last')$s$, after => '{middle}', limit_name => 'narrow')$$)});
	switch_workers($node, 'app', 'on');
	wait_until($node, q{SELECT count(*) = 1 FROM recur.claim('pipe', lease => '1 day')}, db => 'app');
	switch_workers($node, 'app', 'off');
	return;
}

sub waiting_work_goes_on_ok
{
	my ($db, $version) = @_;
	my $name = "$version, $db";
	is(sql($node, q{SELECT schedule_name, blocked_by FROM recur.jobs WHERE held AND schedule_name ~ '^held' ORDER BY 1}, db => $db),
		"held by overlap|overlap\nheld by pause|pause", "$name: held jobs say why");
	is( sql(
			$node, q{
			SELECT recur.resume('held by pause');
			SELECT bool_and(recur.complete(id, attempt)) FROM recur.jobs WHERE queue IN ('turns', 'pipe') AND state = 'running'},
			db => $db),
		"t\nt", "$name: leased jobs complete");
	wait_until($node, q{SELECT count(*) = 0 FROM recur.jobs WHERE queue = 'turns' AND held}, db => $db);
	is(sql($node, q{SELECT schedule_name FROM recur.claim('turns', 10) ORDER BY 1}, db => $db),
		"held by overlap\nheld by pause", "$name: held jobs go on");
	wait_for_value($node, q{SELECT string_agg(step, ' ' ORDER BY step) FROM work.piped}, 'first last',
		"$name: a half-done pipeline ends", db => $db)
	  if $version ne '0.1.0';
	return;
}

for my $version (@RELEASES)
{
	$node = start_node("from_$version" =~ tr/./_/r, extension => 0, install_path => dirname($bindirs{$version}),
		conf => 'max_worker_processes = 16');
	fill_database($node, 'app');
	is(app($VERSIONS), $version, "the start is $version");
	add_waiting_work($version);
	is(app(q{SELECT string_agg(DISTINCT state, ' ' ORDER BY state), bool_or(held), EXISTS (TABLE recur.skips) FROM recur.jobs}),
		'cancelled expired failed pending running succeeded|t|t', "$version: with jobs in every state");

	my $old_rows_query = contents_query($node, 'app');
	my $old_rows = app($old_rows_query);
	my $old_dump = dump_to($node, 'app');
	add_users_objects($node, 'app');
	add_grants($node, 'app');
	my $old_dump_with_signatures = dump_to($node, 'app');

	create_load($node, 'app');
	switch_workers($node, 'app', 'on');
	my $load = start_load($node, 'app');
	my $storage = q{SELECT pg_relation_filenode('recur.jobs')};
	my $storage_before = app($storage);

	# The clients lose their connections, as at any restart.
	restart_on_new_files($node);
	$load->{clients}->finish;
	$load = start_load($node, 'app');
	$load->finish_ok("$version, across the update");
	is(app($VERSIONS), $CURRENT, "$version: the database has updated itself");
	is(app($storage), $storage_before, "$version: recur.jobs is not rewritten");
	is(app(q{SELECT count(*) FROM recur.job_errors WHERE sqlstate !~ '^(22012|57P)'}), 0, "$version: no job has failed for it");
	is(app(q{SELECT min(period_start) = max(scheduled_for) FILTER (WHERE day IS NULL) FROM recur.jobs WHERE schedule_name = 'load wait'}),
		't', "$version: the first period starts at the last old job");
	is(app(q{SELECT at AT TIME ZONE time_zone FROM recur.schedules, recur.upcoming(name, 1, '2427-06-15') at WHERE name = 'abbreviated'}),
		'2427-07-01 00:00:00', "$version: the zone CET still has its summer time");

	app(q{SELECT recur.unschedule(name) FROM recur.schedules WHERE name LIKE 'load %'});
	goes_on_ok($node, 'app', "$version, app");
	users_objects_ok($node, 'app', $version);
	grants_ok($node, 'app', $version);

	switch_workers($node, 'app', 'off');
	my $new_rows = contents($node, 'app');
	restore_ok($node, dump_to($node, 'app'), 'from_new');
	is(contents($node, 'from_new'), $new_rows, "$version, from_new: with every row");

	restore_ok($node, $old_dump, 'from_old');
	restore_ok($node, $old_dump_with_signatures, 'in_steps', $version);
	is(sql($node, $old_rows_query, db => $_), $old_rows, "$version, $_: with every row") for qw(from_old in_steps);

	switch_workers($node, $_, 'on') for qw(app from_new from_old in_steps);
	goes_on_ok($node, $_, "$version, $_") for qw(from_new from_old in_steps);
	for my $db (qw(from_new in_steps))
	{
		users_objects_ok($node, $db, "$version, $db");
		grants_ok($node, $db, "$version, $db");
	}
	waiting_work_goes_on_ok($_, $version) for qw(app from_new from_old in_steps);
	$node->stop;
}

done_testing();
