# The periods of a schedule's jobs meet, whatever is done to it. Some months pass on a faked clock,
# over the spring's clock changes, with random pauses, retimings, holidays, deploys, pruning and
# outages, a crash, and a dump and restore. RECUR_SEED chooses another history.
#
# Packages: faketime
# Versions: one
use strict;
use warnings FATAL => 'all';

use POSIX qw(strftime);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my ($libfaketime) = glob '/usr/lib{,64,/*}/faketime/libfaketime.so.[1]';
plan skip_all => 'libfaketime is not installed' unless $libfaketime;

my $seed = $ENV{RECUR_SEED} // 1;
srand $seed;
note "seed $seed";
sub pick { return $_[ rand @_ ] }

my $node = new_node('main', preload => 0, conf => [ 'client_min_messages = error', 'log_min_messages = error', 'jit = off' ]);
my $clock_file = $node->basedir . '/clock';
my $now = 2_212_012_800;    # 2040-02-05
my $db = 'postgres';
sub query { return sql($node, $_[0], db => $db) }

sub set_clock
{
	append_to_file("$clock_file.new", sprintf("%+d\n", $now - time));
	rename "$clock_file.new", $clock_file or die "could not rename $clock_file.new: $!";
	return;
}

sub start
{
	local @ENV{qw(LD_PRELOAD FAKETIME_TIMESTAMP_FILE FAKETIME_NO_CACHE FAKETIME_DONT_FAKE_MONOTONIC)} =
	  ($libfaketime, $clock_file, 1, 1);
	return $node->start;
}

my @zones = qw(UTC America/New_York America/Los_Angeles America/Havana Europe/Berlin Australia/Lord_Howe Asia/Tokyo);
my @daily = ('0 0 * * *', '30 2 * * *', '0 12 * * *', '59 23 * * *', 'FREQ=DAILY;BYHOUR=1;BYMINUTE=30');
my @any = (
	@daily, '0 */8 * * *', '0 9 * * 5', '0 9,17 * * 6', 'extended 0 18 L * *',
	'DTSTART:20400101T030000 RRULE:FREQ=HOURLY;INTERVAL=17',
	'DTSTART:20400106T090000 RRULE:FREQ=WEEKLY;INTERVAL=2',
	'FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;BYHOUR=9');

# Those named "daily" must also have exactly one job for each day.
sub random_timing
{
	my ($name) = @_;
	return sprintf "cron => '%s', time_zone => '%s'", pick(@daily), pick(@zones) if $name =~ /daily/;
	return sprintf "cron => '%s', time_zone => '%s', calendar => '%s', when_closed => '%s'",
	  pick(@any), pick(@zones), pick(qw(bank always)), pick(qw(skip next previous));
}

my %policy = map { ("daily $_" => "catch_up => 'backfill', overlap => 'allow'") } 1 .. 6;
for my $catch_up (qw(skip coalesce backfill))
{
	for my $overlap (grep { "$catch_up $_" ne 'backfill forbid' } qw(wait forbid allow))
	{
		$policy{"$catch_up $overlap $_"} = "catch_up => '$catch_up', overlap => '$overlap', max_backfill => $_" for 3, 100;
	}
}
my @names = sort keys %policy;

sub deploy
{
	my ($name) = @_;
	return "SELECT recur.schedule('$name', @{[ random_timing($name) ]}, $policy{$name}, queue => 'q', retention => '0', "
	  . "starts_at => '2040-02-01');";
}

sub random_change
{
	my $name = pick(@names);
	my @closed = map { strftime('%Y-%m-%d', gmtime($now + $_ * 86400)) } grep { rand() < 0.3 } -3 .. 4;
	return pick(
		("SELECT recur.alter_schedule('$name', @{[ random_timing($name) ]});") x 3,
		"SELECT recur.pause('$name');",
		("SELECT recur.resume('$name');") x 3,
		"SELECT recur.unschedule('$name');" . deploy($name),
		"SELECT recur.trigger_now('$name'), recur.rerun_days('$name', current_date - 2, current_date);",
		"SELECT recur.set_calendar('bank', '{@{[ join ',', @closed ]}}');");
}

# Pruning takes jobs and skips away, so each is noted first.
my $note = q{
	INSERT INTO fired SELECT id, schedule_name, scheduled_for, day, period_start, period_end FROM recur.jobs WHERE NOT manual
	ON CONFLICT DO NOTHING;
	INSERT INTO dropped SELECT schedule_name, first_at, last_at FROM recur.skips WHERE reason = 'max_backfill' ON CONFLICT DO NOTHING;
	INSERT INTO reasons SELECT reason FROM recur.skips ON CONFLICT DO NOTHING;};
my $work = q{SELECT recur.complete(id, attempt) FROM recur.claim('q', 1000);};

set_clock();
start();
query(q{
	CREATE EXTENSION pg_recur;
	CREATE TABLE fired (id bigint PRIMARY KEY, name text, scheduled_for timestamptz, day date, period_start timestamptz, period_end timestamptz);
	CREATE TABLE dropped (name text, first_at timestamptz, last_at timestamptz, PRIMARY KEY (name, first_at, last_at));
	CREATE TABLE reasons (reason text PRIMARY KEY);
	SELECT recur.set_calendar('bank'), recur.set_calendar('always', weekend => '{}');
} . join '', map { deploy($_) } @names);

for my $round (1 .. 90)
{
	$now += 60 + int rand(pick(6, 24, 24, 48, 250) * 3600);
	set_clock();
	my @steps = ((map { random_change() } 1 .. 10), (rand() < 0.8 ? "$note SELECT recur.tick();" : ()), ($work) x rand 4);
	query(join('', map { splice @steps, rand @steps, 1 } 1 .. @steps) . $note);
	if ($round == 30)
	{
		$node->stop('immediate');
		start();
	}
	elsif ($round == 60)
	{
		my $dump = $node->basedir . '/dump';
		$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, $db ], 'the database is dumped');
		query('CREATE DATABASE restored');
		$db = 'restored';
		$node->command_ok([ 'pg_restore', '--exit-on-error', '-d', $db, $dump ], 'and restored');
	}
}

query(q{
	CREATE VIEW chain AS SELECT *, lag(period_end) OVER w AS previous_end, lag(day) OVER w AS previous_day
	FROM fired WINDOW w AS (PARTITION BY name ORDER BY id)});
is(query('SELECT * FROM chain WHERE (period_end = scheduled_for AND period_start < period_end AND day IS NOT NULL) IS NOT TRUE LIMIT 3'),
	'', 'each job has a day, and a period that ends at its occurrence');
is( query(q{
		SELECT * FROM chain c
		WHERE period_start <> coalesce((SELECT max(last_at) FROM dropped d
										WHERE d.name = c.name AND first_at > previous_end AND last_at < period_end), previous_end)
		LIMIT 3}),
	'',
	'the periods meet, but for what max_backfill has dropped');
is(query(q{SELECT * FROM chain WHERE name LIKE 'daily%' AND day <> previous_day + 1 LIMIT 3}),
	'', 'a daily schedule under backfill has one job for each day');

is(query(q{SELECT string_agg(reason, ' ' ORDER BY reason) FROM reasons}),
	'catch_up max_backfill overlap paused retimed unscheduled', 'every kind of skip took part');
is(query('SELECT count(DISTINCT name), count(*) > 800, count(*) > (SELECT count(*) FROM recur.jobs WHERE NOT manual) FROM fired'),
	@names . '|t|t', 'as did every schedule, and pruning');

done_testing();
