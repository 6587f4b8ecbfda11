# The server's clock is stepped forward and back with libfaketime. No occurrence is lost or doubled.
#
# Packages: faketime
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my ($libfaketime) = glob '/usr/lib{,64,/*}/faketime/libfaketime.so.[1]';
plan skip_all => 'libfaketime is not installed' unless $libfaketime;

my $node = new_node('main');
my $clock_file = $node->basedir . '/clock';
my $offset = 0;

sub step_clock
{
	my ($seconds) = @_;
	$offset += $seconds;
	append_to_file("$clock_file.new", sprintf("%+d\n", $offset));
	rename "$clock_file.new", $clock_file or die "could not rename $clock_file.new: $!";
	return;
}

# libfaketime is off while a process is inside select(). PostgreSQL 15 forks workers from a signal
# handler that interrupts that call, so they would never see a step. This takes select() past it.
my $plain_select = $node->basedir . '/plain_select';
append_to_file(
	"$plain_select.c", q{
	#include <dlfcn.h>
	typedef int Select(int, void *, void *, void *, void *);
	int select(int count, void *in, void *out, void *except, void *timeout)
	{
		Select *plain = (Select *) dlsym(dlopen("libc.so.6", RTLD_LAZY), "select");
		return plain(count, in, out, except, timeout);
	}
});
system_or_bail('cc', '-shared', '-fPIC', '-o', "$plain_select.so", "$plain_select.c");

step_clock(0);
{
	local @ENV{qw(LD_PRELOAD FAKETIME_TIMESTAMP_FILE FAKETIME_NO_CACHE FAKETIME_DONT_FAKE_MONOTONIC)} =
	  ("$plain_select.so $libfaketime", $clock_file, 1, 1);
	$node->start;
}

$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_recur;
	CREATE TABLE beats (schedule_name text, scheduled_for timestamptz);
	CREATE PROCEDURE beat() BEGIN ATOMIC
		INSERT INTO beats SELECT schedule_name, scheduled_for FROM recur.current_job();
	END;
	SELECT recur.schedule(catch_up, '* * * * * *', 'CALL beat()', catch_up => catch_up, max_backfill => 10000,
		starts_at => date_trunc('second', now()))
	FROM unnest('{skip, backfill, coalesce}'::text[]) catch_up});

sub value { return $node->safe_psql('postgres', $_[0]) }

sub check_that_all_fire_after
{
	my ($instant, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until(
		$node, qq{
		SELECT bool_and(name IN (SELECT schedule_name FROM beats WHERE scheduled_for > '$instant'))
		FROM recur.schedules}, $name);
}

check_that_all_fire_after(value('SELECT now()'), 'the schedules fire');

my $before = value('SELECT now()');
step_clock(300);
is(value("SELECT now() >= timestamptz '$before' + '300 s'"), 't', 'the clock has stepped forward');
check_that_all_fire_after(value('SELECT now()'), 'the schedules go on');
is(value('SELECT DISTINCT schedule_name FROM recur.skips ORDER BY 1'),
	"coalesce\nskip", 'the step counts as downtime under each catch_up policy');

$before = value('SELECT now()');
step_clock(-3);
check_that_all_fire_after($before, 'after a short step back they go on where they were');

# With its history gone, only the schedule itself can tell what has run.
$before = value('SELECT now()');
step_clock(-200);
is(value("SELECT now() < '$before'"), 't', 'the clock has stepped back');
value(q{DELETE FROM recur.jobs WHERE finished_at IS NOT NULL});
my $id = value(q{SELECT recur.enqueue('SELECT 1')});
wait_for_value($node, "SELECT state FROM recur.jobs WHERE id = $id", 'succeeded', 'a job enqueued meanwhile runs');

# A changed definition starts from now, which has all happened before.
value(q{SELECT recur.schedule('skip', '0-59 * * * * *', 'CALL beat()', starts_at => starts_at)
	FROM recur.schedules WHERE name = 'skip'});
value(q{SELECT recur.pause('coalesce'); SELECT recur.resume('coalesce')});
value(q{SELECT recur.schedule('new', '* * * * * *', 'CALL beat()', starts_at => date_trunc('second', now()))});
wait_until($node, q{SELECT count(*) >= 3 FROM beats WHERE schedule_name = 'new'}, 'a schedule made meanwhile fires');

step_clock(200);
my $end = value('SELECT now()');
check_that_all_fire_after($end, 'all go on once the clock is right again');

is(value('SELECT schedule_name, scheduled_for FROM beats GROUP BY 1, 2 HAVING count(*) > 1'),
	'', 'no occurrence ran twice');
is( value(
		qq{
		SELECT name, occurrence
		FROM recur.schedules, generate_series(starts_at, '$end', '1 second') occurrence
		WHERE 1 <> (SELECT count(*) FROM beats WHERE schedule_name = name AND scheduled_for = occurrence)
			+ (SELECT count(*) FROM recur.skips WHERE schedule_name = name AND occurrence BETWEEN first_at AND last_at)}),
	'',
	'each occurrence either ran or is recorded as skipped');

$node->stop;
done_testing();
