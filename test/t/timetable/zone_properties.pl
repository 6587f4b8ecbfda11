# The planner against a naive reference, around clock changes in hard zones. The reference reads
# the clock with AT TIME ZONE every minute and applies the rules as the manual words them.
# RECUR_SEED chooses other changes and expressions.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $seed = $ENV{RECUR_SEED} // 1;
srand $seed;
note "seed $seed";

my $node = start_node('zones', preload => 0, conf => 'jit = off');
sub query { return $node->safe_psql('postgres', $_[0]) }
sub pick { return $_[ rand @_ ] }

# A span is three days around a change: for each zone a gap, a repeat, and its largest jump.
query(qq{
	CREATE TABLE zone AS SELECT unnest(ARRAY['Australia/Lord_Howe', 'America/Santiago',
		'America/Havana', 'America/Nuuk', 'Europe/Dublin', 'Pacific/Apia']) AS zone;
	CREATE TABLE change AS
	SELECT * FROM zone, generate_series(timestamptz '2010-01-01', '2025-06-01', '1 day') AS day,
		LATERAL (SELECT (day + '1 day') AT TIME ZONE zone - day AT TIME ZONE zone - '1 day') s (shift)
	WHERE shift <> '0';
	CREATE TABLE span AS
	SELECT row_number() OVER (ORDER BY zone, day) AS span, zone, day - '1 day'::interval AS first,
		day + '2 days' AS last
	FROM ((SELECT DISTINCT ON (zone, shift > '0') zone, day FROM change
		   ORDER BY zone, shift > '0', md5(day::text || '$seed'))
		  UNION (SELECT DISTINCT ON (zone) zone, day FROM change ORDER BY zone, shift DESC, day DESC)) c;

	-- Each local time with the instant at which the clock shows it, or jumps over it.
	CREATE TABLE reading AS
	SELECT span, t, local, local = shown AS is_shown, local > reached AS is_new, local::date AS date,
		extract(minute FROM local)::int AS minute, extract(hour FROM local)::int AS hour,
		extract(day FROM local)::int AS day, extract(month FROM local)::int AS month,
		extract(dow FROM local)::int AS dow
	FROM (SELECT span, t, t AT TIME ZONE zone AS shown, max(t AT TIME ZONE zone) OVER
			(PARTITION BY span ORDER BY t ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reached
		  FROM span, generate_series(first, last, '1 minute') AS t) clock,
		generate_series(least(reached + '1 minute', shown), shown, '1 minute') AS local
	WHERE reached IS NOT NULL;
	CREATE TABLE cron (cron text);
	CREATE TABLE firing (cron text, span bigint, t timestamptz);
});
is( query(q{SELECT count(DISTINCT zone) FILTER (WHERE NOT is_shown), count(DISTINCT zone) FILTER (WHERE NOT is_new)
	FROM reading JOIN span USING (span)}),
	'6|6', 'each zone has skipped and repeated times');

# A field as cron text and as an SQL condition. Changes happen at night, so hours lean that way.
sub random_field
{
	my ($column, $size, @likely) = @_;
	my ($from, $to, $step) = (pick(@likely), pick(@likely), pick(2, 3, 7, 15));
	my $length = ($to - $from) % $size;
	return @{
		pick(
			[ '*', 'true' ],
			[ $from, "$column = $from" ],
			[ "$from,$to", "$column IN ($from, $to)" ],
			[ "*/$step", "$column % $step = 0" ],
			[ "$from-$to", "($column - $from + $size) % $size <= $length" ]) };
}

my @day_rules = (
	([ '* * *', 'true' ]) x 5,
	[ '* * 0', 'dow = 0' ],
	[ '* * 6', 'dow = 6' ],
	[ '*/2 * 5', 'day % 2 = 1 OR dow = 5' ],
	[ '? SEP-APR FRI-SUN', 'month NOT BETWEEN 5 AND 8 AND dow IN (5, 6, 0)' ],
	[ '* * 0L,6L', 'dow IN (0, 6) AND extract(month FROM date + 7) <> month' ],
	[ '* * SUN#1,SUN#2', 'dow = 0 AND day <= 14' ],
	[ 'L,L-1 * *', 'extract(month FROM date + 2) <> month' ]);

my %conditions;
while (keys %conditions < 100)
{
	my ($minute, $minute_matches) = random_field('minute', 60, 0, 1, 15, 29, 30, 45, 59);
	my ($hour, $hour_matches) = random_field('hour', 24, 22, 23, 0, 1, 2, 3, 4);
	my ($days, $day_matches) = @{ pick(@day_rules) };
	my $all_hours = $hour eq '*' || ($hour =~ /^(\d+)-(\d+)$/ && ($2 + 1) % 24 == $1);
	$conditions{"extended $minute $hour $days"} =
	  "$minute_matches AND $hour_matches AND ($day_matches) AND " . ($all_hours ? 'is_shown' : 'is_new');
}
$conditions{'extended every 90 minutes'} = 'extract(epoch FROM t) % 5400 = 0';
query(join '',
	map { qq{
		INSERT INTO cron VALUES ('$_');
		INSERT INTO firing SELECT DISTINCT '$_', span, t FROM reading WHERE $conditions{$_};} }
	  sort keys %conditions);
query(q{
	CREATE TABLE expected AS
	SELECT cron, zone, first, last, coalesce(times, '{}') AS times
	FROM cron CROSS JOIN span
	LEFT JOIN (SELECT cron, span, array_agg(t ORDER BY t) AS times FROM firing GROUP BY 1, 2) f USING (cron, span)});
cmp_ok(query('SELECT count(*) FROM firing'), '>', 10_000, 'the reference fires');

# Each query lists the cases that break a property.
sub holds
{
	my ($property, $query) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(query("$query LIMIT 5"), '', $property);
}

holds(
	'cron_upcoming gives what the reference gives', q{
	SELECT cron, zone, first FROM expected
	WHERE times <> ARRAY(SELECT t FROM recur.cron_upcoming(cron, cardinality(times) + 1, first, zone) AS t
						 WHERE t <= last)});
holds(
	'cron_prev inverts cron_next', q{
	SELECT cron, zone, t FROM expected, unnest(times[:cardinality(times) - 1], times[2:]) AS u (t, next)
	WHERE recur.cron_prev(cron, next, zone) IS DISTINCT FROM t});
holds(
	'both agree with the reference between occurrences', q{
	SELECT cron, zone, t FROM expected, generate_series(first, last, '47 minutes 13.5 seconds') AS t,
		width_bucket(t, times) AS passed
	WHERE recur.cron_next(cron, t, zone) <> times[passed + 1]
	   OR recur.cron_prev(cron, t + '1 microsecond', zone) <> times[passed]});
holds(
	'skipped equals a plain count, and coalesce takes the newest', q{
	SELECT cron, zone, now FROM expected, generate_series(first, last, '97 minutes') AS now,
		width_bucket(now, times) AS passed, recur.cron_plan(cron, first, now, zone, 'coalesce')
	WHERE skipped <> passed OR occurrences <> ARRAY[coalesce(times[passed], first)]});
holds(
	'backfill takes them all, in order', q{
	SELECT cron, zone, first FROM expected, recur.cron_plan(cron, first, last, zone, 'backfill', 10000)
	WHERE occurrences <> first || times OR skipped <> 0});

# A run that is made up belongs to the day of the time it stands for, which may be the day before.
holds(
	'a daily schedule fires exactly once a day through both changes', q{
	SELECT zone, at, t
	FROM zone, (VALUES (2019), (2024)) AS y (year), make_date(year, 1, 1) AS new_year,
		unnest('{00:00, 00:30, 01:00, 01:30, 01:45, 02:00, 02:15, 03:30, 22:30, 23:00, 23:30}'::time[]) AS at,
		recur.cron_upcoming(recur.cron_daily(extract(hour FROM at)::int, extract(minute FROM at)::int), 365,
			(new_year::timestamp AT TIME ZONE zone) - '1 second'::interval, zone) WITH ORDINALITY AS u (t, n),
		LATERAL (SELECT new_year + (n::int - 1) + at) AS w (wanted)
	WHERE NOT (t AT TIME ZONE zone >= wanted AND (t - '1 second'::interval) AT TIME ZONE zone < wanted)});

done_testing();
