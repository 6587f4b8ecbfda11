# Names, commands, payloads and errors keep their characters in a database that is not UTF-8.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

# This file's text is UTF-8, and Perl passes it on as bytes.
$ENV{PGCLIENTENCODING} = 'UTF8';

my $node = start_node('main', extension => 0);

my %word_in = (LATIN1 => 'été', EUC_JP => '毎日', WIN1251 => 'ночь', SQL_ASCII => 'été');
my @encodings = sort keys %word_in;

for my $encoding (@encodings)
{
	my $word = $word_in{$encoding};
	$node->safe_psql('postgres', qq{CREATE DATABASE "$encoding" ENCODING '$encoding' LOCALE 'C' TEMPLATE template0});
	$node->safe_psql(
		$encoding, qq{
		CREATE EXTENSION pg_recur;
		CREATE TABLE done (what text);
		CREATE FUNCTION "$word"(payload jsonb) RETURNS void BEGIN ATOMIC
			INSERT INTO done VALUES ('handler ' || (payload->>'$word'));
		END;
		SELECT recur.schedule('$word', '* * * * * *', \$\$INSERT INTO done VALUES ('command $word')\$\$,
			'Tokyo Standard Time');
		SELECT recur.enqueue(handler => '"$word"', payload => '{"$word": "$word"}');
		SELECT recur.enqueue(\$\$SELECT '$word'::int\$\$, max_attempts => 1)});
}

for my $encoding (@encodings)
{
	my $word = $word_in{$encoding};
	wait_for_value(
		$node,
		'SELECT DISTINCT what FROM done ORDER BY 1',
		"command $word\nhandler $word",
		"$encoding: a command and a handler run",
		db => $encoding);
	is($node->safe_psql($encoding, 'SELECT DISTINCT schedule_name FROM recur.jobs WHERE schedule_id IS NOT NULL'),
		$word, "$encoding: the jobs carry the schedule's name");
	wait_for_value(
		$node,
		'SELECT message FROM recur.job_errors',
		qq{invalid input syntax for type integer: "$word"},
		"$encoding: an error is recorded",
		db => $encoding);
	like(
		($node->psql($encoding, "SELECT recur.cron_next('0 0 * * $word')"))[2],
		qr/ERROR:  invalid cron expression "0 0 \* \* $word"/,
		"$encoding: bad cron text is quoted back");
	like(
		($node->psql($encoding, "SELECT recur.cron_next('0 0 * * *', now(), 'Asia/$word')"))[2],
		qr/ERROR:  .*time zone "Asia\/$word"/,
		"$encoding: a bad zone is quoted back");
}

$node->stop;
done_testing();
