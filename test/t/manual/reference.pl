# docs/reference.md names all that an install offers, and operations.md each row of health().
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main');
my $docs = ($ENV{RECUR_SOURCE_DIR} // '.') . '/docs';

# Each row of the query has a name and some words, which must stand on one line of the page. $form is a
# pattern with NAME for the name.
sub names_all
{
	my ($page, $what, $form, $query) = @_;
	my @lines = split /\n/, slurp_file("$docs/$page");
	my @rows = split /\n/, sql($node, $query);
	my @missing = grep {
		my ($name, @words) = split /[|,]/;
		my $pattern = $form =~ s/NAME/\Q$name\E/gr;
		!grep {
			my $line = $_;
			$line =~ $pattern && !grep { $line !~ /\b\Q$_\E\b/ } @words
		} @lines
	} @rows;
	return is(@rows ? "@missing" : 'the query has no rows', '', "$page has $what");
}

my $CALL = qr/`NAME\(|`(?=cron_)NAME`/;
my $TABLE_ROW = qr/^\| \[?`NAME`/;
my $PUBLIC_FUNCTIONS = q{
	pg_proc WHERE pronamespace = 'recur'::regnamespace AND proname !~ '^role_' AND obj_description(oid, 'pg_proc') !~ '^Internal'};
my $PUBLIC_RELATIONS = q{
	pg_class c WHERE relnamespace = 'recur'::regnamespace AND relkind IN ('r', 'v') AND obj_description(c.oid, 'pg_class') !~ '^Internal'};

names_all('reference.md', 'every function, with its arguments', $CALL, qq{
	SELECT proname, CASE WHEN proname !~ '^(alter_)?schedule\$|^cron_' THEN array_to_string(proargnames[:pronargs], ',') END
	FROM $PUBLIC_FUNCTIONS});
names_all('reference.md', 'the arguments of schedule, with their types', $TABLE_ROW, qq{
	SELECT unnest(proargnames), substring(unnest(proargtypes::regtype[])::text FROM '^(?:text|jsonb|interval)')
	FROM $PUBLIC_FUNCTIONS AND proname = 'schedule'});
names_all('reference.md', 'every table, and every view with its columns', $TABLE_ROW, qq{
	SELECT relname, (SELECT string_agg(attname, ',') FROM pg_attribute WHERE attrelid = c.oid AND relkind = 'v')
	FROM $PUBLIC_RELATIONS});
names_all('reference.md', 'every setting', $TABLE_ROW, q{SELECT name FROM pg_settings WHERE name ~ '^recur\.'});
names_all('operations.md', 'every check', $TABLE_ROW, 'SELECT name FROM recur.health()');

done_testing();
