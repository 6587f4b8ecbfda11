# What recur.import_pg_cron() makes of pg_cron's schedule text, judged by the real pg_cron.
#
# Packages: postgresql-PGVERSION-cron
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

plan skip_all => 'pg_cron is not installed' unless library_is_installed('pg_cron');

my $node = start_node('main', preload => 'pg_recur,pg_cron', conf => 'cron.use_background_workers = on');
$node->safe_psql('postgres', 'CREATE EXTENSION pg_cron');

# Each case: pg_cron's text, the cron it becomes (undef for none), and the start of its note.
my $plain = 'A run missed';
my $anded = 'pg_cron wants both day fields to match';
my $rule = qr/(RRULE:)?FREQ=[^|]+/;
my @accepted = (
	[ '0 2 * * *', '0 0 2 * * *', $plain ],
	[ " \t*/15  9-17\t* * 1-5 \n", '0 */15 9-17 * * 1-5', $plain ],
	[ "# nightly\n0 2 * * *", '0 0 2 * * *', $plain ],
	[ '0 9 * Jan-MAR,dec mon-fri/2', '0 0 9 * 1-3,12 1-5/2', $plain ],
	[ '0 9 * * SUN,7', '0 0 9 * * 0,7', $plain ],
	[ '0 0 1,15 * mon', '0 0 0 1,15 * 1', $plain ],
	[ '@yearly', '0 0 0 1 1 *', 'pg_cron 1.6 never fires "@yearly"' ],
	[ '@annually', '0 0 0 1 1 *', 'pg_cron 1.6 never fires "@annually"' ],
	[ '@monthly', '0 0 0 1 * *', $plain ],
	[ '@weekly', '0 0 0 * * 0', $plain ],
	[ '@daily', '0 0 0 * * *', $plain ],
	[ '@midnight', '0 0 0 * * *', $plain ],
	[ '@hourly', '0 0 * * * *', $plain ],
	[ '@daily at 5', '0 0 0 * * *', 'pg_cron ignores "at 5"' ],
	[ '*/10 * * * * *', '0 */10 * * * *', 'pg_cron ignores "\*"' ],
	[ '0 0 1 * * Asia/Tokyo', '0 0 0 1 * *', 'pg_cron ignores "Asia/Tokyo"' ],
	[ '0 9 * * MON#2', '0 0 9 * * 1', 'pg_cron ignores "#2"' ],
	[ '*5 1;13 * * *', '0 * 1 * * *', 'pg_cron ignores "5".* ignores ";13"' ],
	[ '0 *- * * *', '0 0 * * * *', 'pg_cron ignores "-"' ],
	[ '*/90 * * * *', '0 */90 * * * *', $plain ],
	[ '0 1-5-9 * * *', '0 0 1-5 * * *', 'pg_cron ignores "-9"' ],
	[ '0 0 */2 * *', '0 0 0 */2 * *', $plain ],
	[ '0 0 */1 * 1', '0 0 0 * * 1', $plain ],
	[ '0 0 */2 * 0-6', '0 0 0 */2 * *', $plain ],
	[ '0 0 1-31 * */2', '0 0 0 * * */2', $plain ],
	[ '0 0 1-31 * 1', '0 0 0 1-31 * 1', $plain ],
	[ '0 0 */2 * 1', $rule, $anded ],
	[ '0 0 1-7 * */7', $rule, $anded ],
	[ '0 0 1-30 * */2', $rule, $anded ],
	[ '0 22-2 * * *', undef, 'a range in "22-2" runs backwards' ],
	[ '0 9 * * sat-sun', undef, 'a range in "sat-sun" runs backwards' ],
	[ '@reboot', qr/DTSTART:1970[^|]+/, 'It runs when the server starts' ]);

# pg_cron 1.5 and 1.6 added these.
my @later = (
	[ '30 seconds', '*/30 * * * * *', 'The period now follows the clock' ],
	[ ' 1 Second ', '*/1 * * * * *', 'The period now follows the clock' ],
	[ '45 seconds', 'extended every 45 seconds', 'The period now follows the clock' ],
	[ '0 12 $ * *', 'extended 0 0 12 L * *', $plain ],
	[ '0 12 $ * fri', 'extended 0 0 12 L * 5', $plain ],
	[ '0 12 $ * */2', $rule, $anded ]);

my @refused = map { [ $_, undef, 'invalid schedule: .*pg_cron itself cannot read' ] } '', '0 0 * *', '@DAILY',
  '60 seconds', '0 0 L * *', '0 0 * * 5L', '0 0 * * monday', '0 0 1, * *', '0 0 ? * *',
  '36 8- * * *', '0 1,2- * * *', '0 0 * * mon-', '0 8-x * * *', '0 8--9 * * *', '0 8-9/ * * *', '0 -8 * * *',
  '60 * * * *', '0 0 0 * *', '0 0 * 1-13 *', '0 0 * * 8', '0 0 * * *' . ' ' x 1000;

sub with_text
{
	my ($sql, $text) = @_;
	my (undef, $output, $error) = $node->psql('postgres', $sql, extra_params => [ '--set', "text=$text" ]);
	return $error || $output;
}

sub check_case
{
	my ($text, $cron, $note) = @{ $_[0] };
	my $expected = defined $cron ? 'would import\|' . (ref $cron ? $cron : quotemeta $cron) : 'cannot import\|';
	return like(
		with_text(
			q{BEGIN;
			INSERT INTO cron.job (schedule, command, nodeport) VALUES (:'text', 'SELECT 1', 0);
			SELECT outcome, cron, note FROM recur.import_pg_cron()}, $text),
		qr/^$expected\|$note/,
		'"' . ($text =~ s/\s+/ /gr) . '"');
}

sub refused_by_pg_cron
{
	return grep { with_text(q{BEGIN; SELECT cron.schedule(:'text', 'SELECT 1')}, $_) =~ /invalid schedule/ }
	  map { $_->[0] } @_;
}

check_case($_) for @accepted, @later, @refused;
is_deeply([ refused_by_pg_cron(@accepted) ], [], 'pg_cron takes the text that it is said to take');
is(scalar refused_by_pg_cron(@refused), scalar @refused, 'and refuses the rest');

is( $node->safe_psql('postgres', q{SELECT cron FROM recur.translate_pg_cron('0 0 1-31 * 1', true)}),
	'0 0 * * 1',
	'with cron.match_dom_and_dow, both day fields must always match');

# Each rule against a plain filter over the hours of two years.
for (
	[ '0 0 */2 * 1', 'h = 0 AND d % 2 = 1 AND w = 1' ],
	[ '0 9-17/4 1-7 jan,jul */7', 'h IN (9, 13, 17) AND d <= 7 AND m IN (1, 7) AND w = 0' ],
	[ '0 * */10 * fri-7', 'd IN (1, 11, 21, 31) AND w IN (5, 6, 0)' ],
	[ '0 12 $ * */2', q{h = 12 AND extract(day FROM t + interval '1 day') = 1 AND w % 2 = 0} ])
{
	my ($text, $filter) = @$_;
	is( sql($node, qq{
			SELECT array_agg(t ORDER BY t) = ARRAY(
			           SELECT u FROM recur.translate_pg_cron('$text', false),
			                         recur.cron_upcoming(cron, 1000, '2026-12-31 23:59Z') u WHERE u < '2029-01-01Z')
			FROM generate_series(timestamptz '2027-01-01Z', '2028-12-31 23:00Z', '1 hour') t, extract(hour FROM t) h,
			     extract(day FROM t) d, extract(month FROM t) m, extract(dow FROM t) w
			WHERE $filter}),
		't', "\"$text\" fires on the days that match both fields");
}

done_testing();
