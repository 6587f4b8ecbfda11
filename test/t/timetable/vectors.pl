# The planner's SQL functions on input from outside: other libraries' test cases, and text in
# databases that are not UTF-8.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('vectors', preload => 0);

for my $file (qw(strict.tsv extended.tsv))
{
  SKIP:
	{
		my $path = ($ENV{RECUR_VECTORS} // '') . "/$file";
		skip 'RECUR_VECTORS does not name a folder of test vectors', 2 unless -f $path;
		my (undef, @rows) = split /\n/, slurp_file($path);
		my $rows = join "\n", @rows;
		my ($count, @wrong) = split /\n/, $node->safe_psql(
			'postgres', qq{
			CREATE TEMP TABLE vector (source text, cron text, zone text, after timestamptz, next timestamptz);
			COPY vector FROM STDIN (NULL '');\n$rows\n\\.
			SELECT count(*) FROM vector;
			SELECT vector, recur.cron_next(cron, after, zone) FROM vector
			WHERE recur.cron_next(cron, after, zone) IS DISTINCT FROM next
			   OR recur.cron_next(recur.cron_canonical(cron), after, zone) IS DISTINCT FROM next
			   OR recur.cron_prev(cron, next + interval '1 second', zone) IS DISTINCT FROM next
			   OR recur.cron_prev(cron, next, zone) > after
			   OR (recur.cron_describe(cron) = 'never') <> (next IS NULL);
		});
		is($count, scalar @rows, "every row of $file is read");
		is_deeply(\@wrong, [], "all $count rows of $file pass") or diag(join "\n", @wrong);
	}
}

# The file's rows as a table, with `rule` as the whole text.
sub rule_table
{
	my ($path, $columns) = @_;
	my (undef, @rows) = split /\n/, slurp_file($path);
	my $rows = join "\n", @rows;
	return (
		scalar @rows, qq{
		CREATE TEMP TABLE file (source text, dtstart timestamp, rrule text, $columns);
		COPY file FROM STDIN;\n$rows\n\\.
		CREATE TEMP VIEW vector AS
		SELECT *, to_char(dtstart, '"DTSTART:"YYYYMMDD"T"HH24MISS') || ' RRULE:' || rrule AS rule FROM file;
		SET timezone = 'UTC';});
}

SKIP:
{
	my $folder = $ENV{RECUR_VECTORS} // '';
	skip 'RECUR_VECTORS does not name a folder of test vectors', 2 unless -f "$folder/rrule.tsv";

	my ($count, $table) = rule_table("$folder/rrule.tsv", 'expected text, complete boolean');
	is( $node->safe_psql(
			'postgres', qq{$table
			SELECT count(*), string_agg(source, ' ') FILTER (WHERE NOT (forwards AND stored AND backwards))
			FROM vector,
				LATERAL (SELECT string_to_array(expected, ',', '-')::timestamptz[]) AS e (listed),
				array_remove(listed, NULL) AS times,
				LATERAL (SELECT cardinality(times) + complete::int, dtstart - interval '1 year') AS a (asked, before),
				LATERAL (SELECT ARRAY(SELECT recur.cron_upcoming(rule, asked, before)) = times,
					ARRAY(SELECT recur.cron_upcoming(recur.cron_canonical(lower(rule)), asked, before)) = times,
					NOT EXISTS (SELECT FROM unnest(times) WITH ORDINALITY AS u (t, n)
								WHERE recur.cron_prev(rule, t) IS DISTINCT FROM times[n - 1])
						AND (NOT complete OR recur.cron_prev(rule, '9999-12-31') IS NOT DISTINCT FROM times[cardinality(times)])
					) AS c (forwards, stored, backwards)}),
		"$count|",
		"all $count rows of rrule.tsv pass");

	($count, $table) = rule_table("$folder/rrule_refused.tsv", 'why text');
	is( $node->safe_psql(
			'postgres', qq{$table
			CREATE FUNCTION pg_temp.refusal(rule text, OUT detail text) LANGUAGE plpgsql AS \$\$
			BEGIN
				PERFORM recur.cron_next(rule);
				detail := '';
			EXCEPTION WHEN invalid_parameter_value THEN
				GET STACKED DIAGNOSTICS detail = pg_exception_detail;
			END \$\$;
			SELECT count(*), string_agg(source, ' ') FILTER (WHERE pg_temp.refusal(rule) !~ substring(why FROM '[A-Z]+'))
			FROM vector}),
		"$count|",
		"all $count rows of rrule_refused.tsv are refused, with the part named");
}

# The client speaks UTF-8, so a character cut in two would fail the message's conversion.
local $ENV{PGCLIENTENCODING} = 'UTF8';
my %letter_of = (LATIN1 => "\xc3\xa9", EUC_JP => "\xe6\x97\xa5", SQL_ASCII => "\xe6\x97\xa5");
for my $encoding (sort keys %letter_of)
{
	my ($db, $letter) = (lc $encoding, $letter_of{$encoding});
	$node->safe_psql('postgres', "CREATE DATABASE $db ENCODING '$encoding' LOCALE 'C' TEMPLATE template0");
	$node->safe_psql($db, 'CREATE EXTENSION pg_recur');
	my $error_of = sub { ($node->psql($db, "SELECT recur.$_[0]"))[2] };

	is( $node->safe_psql($db, q{SELECT recur.cron_next('0 9 * * *', '2025-07-01Z', 'Romance Standard Time')}),
		'2025-07-01 07:00:00+00', "$encoding: a Windows id works");
	like(
		$error_of->("cron_next('0 9 * * x" . $letter x 200 . "')"),
		qr/expression "0 9 \* \* x(?:$letter)+\.\.\."\nDETAIL: .* not "x(?:$letter){200}"\./,
		"$encoding: long cron text is cut between characters");
	like(
		$error_of->("cron_next('* * * * *', now(), 'xxx" . $letter x 200 . "')"),
		qr/unknown time zone "xxx(?:$letter)+\.\.\."/,
		"$encoding: so is a long zone name");
	like(
		$error_of->("cron_next('* * * * *', now(), 'America/Asunci${letter}n')"),
		qr/HINT:  Perhaps you meant "America\/Asuncion"/,
		"$encoding: a zone with a foreign letter has a near match");
}
like(
	($node->psql('latin1', "SELECT recur.cron_next('0\xc2\xa09 * * *')"))[2],
	qr/HINT:  Write "0 9 \* \* \*"/,
	'LATIN1: a no-break space is recognised');

done_testing();
