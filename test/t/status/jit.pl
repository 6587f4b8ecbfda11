# JIT would take longer than the queries that it compiles, so none of pg_recur's gets it. Other queries do.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main');
plan skip_all => 'this server has no JIT' unless sql($node, 'SELECT pg_jit_available()') eq 't';
plan skip_all => 'auto_explain is not installed' unless library_is_installed('auto_explain');

sql($node, q{
	SELECT recur.schedule('nightly', '0 2 * * *', 'SELECT 1 / 0', max_attempts => 1), recur.trigger_now('nightly');
	CREATE VIEW own AS SELECT name FROM recur.schedules WHERE NOT paused});
wait_until($node, 'SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs');

# How many plans are compiled for a statement, where every plan is taken for a heavy one.
sub compiled
{
	my ($statement) = @_;
	my $position = log_position($node);
	sql($node, qq{
		LOAD 'auto_explain';
		SET auto_explain.log_min_duration = 0;
		SET auto_explain.log_nested_statements = on;
		SET jit_above_cost = 0;
		$statement});
	return scalar(() = slurp_file($node->logfile, $position) =~ /^\s*JIT:$/mg);
}

is(compiled('TABLE own'), 1, "a user's view is compiled");
my @views = split /\n/, sql($node, q{SELECT viewname FROM pg_views WHERE schemaname = 'recur'});
is(compiled("TABLE recur.$_"), 0, "recur.$_ is not") for @views;
is(compiled('SELECT count(*) FROM own JOIN recur.status USING (name)'), 0, 'nor a query that joins one');

# The one plan is that of the statement itself.
cmp_ok(compiled("SELECT recur.$_"), '<=', 1, "nor what recur.$_ runs") for 'health()', 'report()', 'forecast()';

# The parts of the report run under its setting. upcoming() reads one row, and the trigger's work is as heavy as it looks.
is( sql($node, q{
		SELECT string_agg(proname, ' ' ORDER BY proname) FROM pg_proc
		WHERE pronamespace = 'recur'::regnamespace AND proname NOT LIKE 'report\_%' AND proname NOT IN ('upcoming', 'delete_orphaned_errors')
		  AND coalesce(pg_get_function_sqlbody(oid), prosrc) ~ '(FROM|JOIN) recur\.(jobs|schedules|skips|job_\w+|steps)\M'
		  AND NOT coalesce('jit=off' = ANY (proconfig), false)}),
	'', 'every function that reads a large table turns it off');

done_testing();
