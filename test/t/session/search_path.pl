# Names in a command mean what they meant to the session that gave it.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
add_roles($node, 'app');
sql(
	$node, q{
	CREATE SCHEMA billing AUTHORIZATION app; CREATE SCHEMA "Odd, name" AUTHORIZATION app; CREATE SCHEMA app AUTHORIZATION app;
	CREATE SCHEMA lent; GRANT USAGE ON SCHEMA lent TO app; GRANT CREATE ON SCHEMA public TO app;
	ALTER ROLE app SET search_path = public;
	SET ROLE app;
	CREATE TABLE public.t AS SELECT 'public' AS place; CREATE TABLE billing.t AS SELECT 'billing' AS place;
	CREATE FUNCTION public.as_definer(command text) RETURNS bigint LANGUAGE sql SECURITY DEFINER RETURN recur.enqueue(command);
	CREATE FUNCTION public.show_path(jsonb) RETURNS void LANGUAGE sql
		RETURN recur.set_output(to_jsonb(current_setting('search_path')))});
my $path = q{SELECT public.show_path('{}')};

sub output
{
	my ($id) = @_;
	my $outcome = outcome($node, $id);
	return $outcome eq 'succeeded' ? sql($node, "SELECT output #>> '{}' FROM recur.jobs WHERE id = $id") : $outcome;
}

sub given_after
{
	my ($setup, $command, $options) = @_;
	return sql_as($node, 'app', "$setup; SELECT recur.enqueue(\$job\$$command\$job\$, max_attempts => 1@{[ $options // '' ]})");
}

my $place = 'SELECT recur.set_output(to_jsonb(place)) FROM t';
is(output(given_after("SET search_path = $_", $place)), $_, "a table is found in $_") for ('billing', 'public') x 2;
is(output(given_after($_->[0], $path)), $_->[1], "the path after: $_->[0]")
  for [ 'SET search_path = billing', 'billing, public' ], [ 'RESET search_path', 'public' ],
  [ 'SET search_path = "Odd, name", nowhere, "$user"', '"Odd, name", app, public' ],
  [ 'CREATE TEMP TABLE t (); SET search_path = pg_temp, billing', 'billing, public' ], [ q{SET search_path = ''}, 'public' ];
is(output(sql_as($node, 'app', "BEGIN; SET LOCAL search_path = billing; SELECT recur.enqueue(\$\$$path\$\$); COMMIT")),
	'billing, public', 'SET LOCAL counts');
{
	local $ENV{PGOPTIONS} = '-c search_path=billing';
	is(output(given_after('', $path)), 'billing, public', 'and so does an option of the connection');
}
is(output(given_after('SET search_path = billing', "ROLLBACK; $path")), 'billing, public', 'a rollback does not undo it');

sql($node, 'ALTER DATABASE postgres SET search_path = billing');
is(output(sql($node, "SET ROLE app; SELECT recur.enqueue(\$\$$path\$\$)")), 'public', "the caller's default is not taken");
sql($node, 'ALTER DATABASE postgres RESET search_path');
is(output(sql($node, "SET search_path = billing; SELECT public.as_definer(\$\$$path\$\$)")),
	'public', 'nor a path that the caller of a SECURITY DEFINER function chose');
is(output(sql_as($node, 'app', q{SET search_path = billing; SELECT recur.enqueue(handler => 'public.show_path')})),
	'public', 'nor does a handler get one');

my $id = given_after('SET search_path = billing', "SELECT recur.step('a', \$\$$path\$\$)");
outcome($node, $id);
is(output(sql($node, "SELECT id FROM recur.jobs WHERE run_id = $id")), 'billing, public', 'a step gets that of its job');

sql_as($node, 'app', "SET search_path = billing; SELECT recur.schedule('s', '0 0 1 1 *', \$\$$path\$\$)");
sql_as($node, 'app', q{SELECT recur.alter_schedule('s', max_attempts => 1)});
is(output(sql($node, q{SELECT recur.trigger_now('s')})), 'billing, public', 'a schedule keeps it until it gets a new command');
sql_as($node, 'app', "SELECT recur.alter_schedule('s', command => \$\$$path\$\$)");
is(output(sql($node, q{SELECT recur.trigger_now('s')})), 'public', 'and no longer');

sql_as($node, 'app', q{SELECT recur.set_limit('held', max_running => 0)});
my @ids = map { given_after("SET search_path = $_", $place, q{, limit_name => 'held'}) } 'billing', 'lent';
sql($node, 'DROP SCHEMA billing CASCADE; REVOKE USAGE ON SCHEMA lent FROM app');
sql_as($node, 'app', q{SELECT recur.set_limit('held', max_running => 1)});
is(output($ids[0]), 'failed 3F000', 'a job fails if a schema has gone, and does not use public.t');
is(output($ids[1]), 'failed 42501', 'or if its owner may no longer use one');

done_testing();
