# A command that runs again and again is planned once, and still does what a client's would.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node(
	'main',
	preload => 'pg_recur, pg_stat_statements, auto_explain',
	conf => [ 'recur.max_executors = 1', 'pg_stat_statements.track_planning = on' ]);
add_roles($node, 'app');
sql(
	$node, q{
	CREATE EXTENSION pg_stat_statements;
	CREATE ROLE reader; CREATE ROLE other; GRANT other TO app;
	CREATE SCHEMA app AUTHORIZATION app;
	GRANT CREATE ON SCHEMA public TO app;
	CREATE TABLE seen (id serial, value text);
	CREATE TABLE guarded AS SELECT 1 AS n;
	ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
	CREATE POLICY readers ON guarded TO reader USING (true);
	GRANT ALL ON seen, seen_id_seq, guarded TO PUBLIC;
	CREATE FUNCTION join_readers() RETURNS void LANGUAGE sql SECURITY DEFINER AS 'GRANT reader TO app';
	CREATE FUNCTION handle(payload jsonb) RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO seen (value) VALUES (payload); END';
	CREATE FUNCTION inlined() RETURNS timestamptz LANGUAGE sql STABLE AS $$ SELECT 'now'::timestamptz $$;
	CREATE FUNCTION liar() RETURNS timestamptz LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN now(); END';
	CREATE FUNCTION frozen() RETURNS timestamptz LANGUAGE plpgsql AS $$ BEGIN RETURN 'now'::timestamptz; END $$;
	SET ROLE app;
	CREATE TABLE public.source AS SELECT 'old' AS word;
	CREATE FUNCTION public.pick(numeric) RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN 'old'; END $$});

sub record { return "INSERT INTO public.seen (value) SELECT ($_[0])::text" }

# Runs the commands back to back as app's jobs, and returns what they recorded.
sub values_from
{
	my @ids = split /\n/,
	  sql_as($node, 'app',
		join '', 'BEGIN; DELETE FROM seen;', (map { "SELECT recur.enqueue(\$job\$$_\$job\$, max_attempts => 1);" } @_), 'COMMIT');
	outcome($node, $ids[-1]);
	return sql($node, q{SELECT string_agg(value, ' ' ORDER BY id) FROM seen});
}

# Four runs are enough for a plan to be kept and used.
sub around
{
	my ($expression, $change) = @_;
	return values_from((record($expression)) x 4, $change, (record($expression)) x 3) =~ s/\b(\w+)( \1\b)+/$1/gr;
}

my $counts = q{SELECT calls, plans < calls / 2 FROM pg_stat_statements WHERE query ~ };
values_from((record('abs(-7)')) x 100);
is(sql($node, "$counts '^INSERT.*abs'"), '100|t', 'pg_stat_statements counts each run of a command, and few plans');
sql($node, q{TRUNCATE seen; SELECT count(recur.enqueue(handler => 'handle', payload => to_jsonb(n))) FROM generate_series(1, 100) n});
wait_for_value($node, 'SELECT count(DISTINCT value) FROM seen', 100, 'each call of a handler gets its own payload');
is(sql($node, "$counts '^SELECT public.handle'"), '100|t', 'from few plans');

is(around('SELECT word FROM source', q{ALTER TABLE source ALTER word TYPE int USING 7}), 'old 7', 'a changed table is seen');
is(around('SELECT word FROM source', q{CREATE TABLE app.source AS SELECT 'new' AS word}), '7 new', 'so is one that hides it');
is(around('pick(1)', q{CREATE FUNCTION public.pick(int) RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN 'new'; END $$}),
	'old new', 'and a function that fits better');
is(around('SELECT count(*) FROM guarded', 'SELECT join_readers()'), '0 1', 'and a policy that a new membership brings');

# One command, whose first statement sets something else from the fifth run on.
sub with_setting
{
	my ($setting, $first, $then, $expression) = @_;
	my $set = "SELECT set_config('$setting', CASE WHEN count(*) < 4 THEN '$first' ELSE '$then' END, true) FROM public.seen";
	return values_from(("$set; " . record($expression)) x 6);
}
is(with_setting('search_path', 'public', 'app', 'SELECT word FROM source'), '7 7 7 7 new new', 'search_path is followed');
is(with_setting('role', 'app', 'other', 'SELECT count(*) FROM guarded'), '1 1 1 1 0 0', 'so is the role');
is(with_setting('DateStyle', 'ISO, DMY', 'ISO, MDY', q{extract(month FROM date '1/2/2027')}), '2 2 2 2 1 1', 'and DateStyle');

is(values_from((record("$_ = now()")) x 5), 'true true true true true', "$_ is each job's own")
  for q{'now'::timestamptz}, q{('{now}'::timestamptz[])[1]}, 'inlined()', 'liar()';
my $is_fresh = record(q{frozen() = now()});
is(values_from($is_fresh =~ s/frozen\(\) = now\(\)/frozen() <= now()/r, 'SELECT pg_sleep(1)', $is_fresh),
	'true true', 'a literal in PL/pgSQL does not last beyond its second');

is(values_from((record(1) . ';' . record(2)) x 4), '1 2 1 2 1 2 1 2', 'each statement of a command has its own plan');
is(values_from(map { (record($_)) x 3 } 1 .. 100), join(' ', map { ($_) x 3 } 1 .. 100), 'more commands than are kept get each their own');
cmp_ok(sql($node, q{SELECT count(*) FROM recur.jobs WHERE state <> 'succeeded'}), '==', 0, 'no job has failed');

sql($node, q{SELECT count(recur.enqueue(format('SELECT %s', n / 3))) FROM generate_series(1, 900) n});
is(run_once($node, q{SELECT 1 / (count(*) <= 40)::int FROM pg_backend_memory_contexts WHERE name = 'CachedPlanSource'}),
	'succeeded', 'hundreds of repeated commands leave few plans in memory');

sql($node, 'ALTER ROLE app SET auto_explain.log_min_duration = 0');
my $position = log_position($node);
values_from((record('abs(-8)')) x 6);
is(scalar(() = slurp_file($node->logfile, $position) =~ /Query Text: INSERT.*abs\(-8\)/g), 6, 'auto_explain logs each run');

done_testing();
