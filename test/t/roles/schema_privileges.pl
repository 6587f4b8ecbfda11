# Default privileges on schemas give nobody a way to have code run by the scripts or the functions.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', extension => 0);
sql(
	$node, q{
	CREATE ROLE app LOGIN;
	ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO app WITH GRANT OPTION;
	ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO PUBLIC});

# A closer match than pg_catalog's for calls that the scripts make.
sub plant
{
	my ($schema) = @_;
	return error_as(
		$node, 'app', qq{
		CREATE FUNCTION $schema.format(text, text) RETURNS text LANGUAGE plpgsql
		AS 'BEGIN RAISE ''planted code ran as %'', current_user; END'});
}

sql($node, 'CREATE EXTENSION pg_recur');
like(plant('recur'), qr/permission denied for schema recur/, 'nobody can create in the schema of a new installation');
sql($node, 'DROP EXTENSION pg_recur');
like(plant('recur'), qr/permission denied for schema recur/, 'nor in the one that DROP EXTENSION leaves');

sql($node, 'DROP SCHEMA recur CASCADE; CREATE SCHEMA recur');
is(plant('recur'), '', 'a schema that was made beforehand is open');
my $REFUSAL = qr/schema "recur" holds function recur\.format\(text,text\), which no superuser owns/;
like(error_as($node, undef, 'CREATE EXTENSION pg_recur'), $REFUSAL, 'the install script refuses what was put there');

sql($node, q{DROP SCHEMA recur CASCADE; CREATE EXTENSION pg_recur VERSION '0.1.0'});
is(plant('recur'), '', 'the schema of 0.1.0 is open');
like(error_as($node, undef, 'ALTER EXTENSION pg_recur UPDATE'), $REFUSAL, 'the update script refuses it too');
sql($node, 'DROP FUNCTION recur.format; ALTER EXTENSION pg_recur UPDATE');
like(plant('recur'), qr/permission denied for schema recur/, 'and closes the schema');

# A body that is kept as text is resolved at each call, by the caller's search_path unless it has its own.
is( sql(
		$node, q{
		SELECT p.oid::regprocedure FROM pg_proc p JOIN pg_language l ON l.oid = prolang
		WHERE pronamespace = 'recur'::regnamespace AND lanname IN ('sql', 'plpgsql') AND prosqlbody IS NULL
		  AND NOT coalesce('search_path=pg_catalog, pg_temp' = ANY (proconfig), false)}),
	'', 'no function looks for names in a schema that a user can write to');

$node->stop;
done_testing();
