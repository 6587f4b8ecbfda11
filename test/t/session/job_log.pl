# recur.job_log keeps what a client would have been told, and errors say where they arose.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', init => { extra => [ '--encoding=UTF8', '--no-locale' ] });
add_roles($node, 'app', 'other');
sql(
	$node, q{
	CREATE FUNCTION say(text) RETURNS int PARALLEL SAFE LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '%', $1; RETURN 1; END $$;
	CREATE FUNCTION say_all(payloads jsonb[]) RETURNS int LANGUAGE sql AS $$ SELECT say(cardinality(payloads) || ' jobs') $$});

sub lines_of
{
	my ($id, $line) = @_;
	$line //= q{level || ' ' || message};
	outcome($node, $id);
	return sql($node, "SELECT string_agg($line, ', ' ORDER BY attempt, line) FROM recur.job_log WHERE job_id = $id");
}

sub log_of { return lines_of(enqueue_as($node, 'app', shift), @_) }

my $levels = q{DO $$ BEGIN RAISE DEBUG 'd'; RAISE LOG 'l'; RAISE INFO 'i'; RAISE NOTICE 'n'; RAISE WARNING 'w'; END $$};
is(log_of('SELECT 1'), '', 'a quiet job has no lines');
is(log_of($levels), 'INFO i, NOTICE n, WARNING w', 'a job keeps what a client would get');
is(log_of("SET client_min_messages = warning; $levels"), 'INFO i, WARNING w', 'by client_min_messages');
is(log_of(q{SELECT say('a'); SELECT 1/0}), 'NOTICE a', 'also when it fails');
is( log_of(q{BEGIN; SELECT say('a'); ROLLBACK; SELECT say('b'); COMMIT; SELECT say('c')}, 'message'),
	'a, b, c', 'over all its transactions');
is(log_of(q{SELECT say('a'); SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(1000)}), 'NOTICE a', 'or is terminated');
is(log_of(q{SET TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY; SELECT say('a')}), 'NOTICE a', 'or is read-only');
is(log_of(q{SELECT say('a'); DECLARE c CURSOR WITH HOLD FOR SELECT 1 / (random() * 0)::int}), 'NOTICE a', 'or fails at commit');
is( log_of(q{DO $$ BEGIN RAISE NOTICE 'm' USING DETAIL = 'd', HINT = 'h'; END $$}),
	"NOTICE m\nDETAIL:  d\nHINT:  h",
	'a detail and a hint are kept');
my $parallel = $node->pg_version < 16 ? 'force_parallel_mode' : 'debug_parallel_query';
is(log_of("SET $parallel = on; SELECT say('a')"), 'NOTICE a', "so is a parallel worker's notice");
is(log_of(q{SET client_encoding = LATIN1; SELECT say(chr(233))}, 'ascii(message)::text'), 233, 'client_encoding does not garble it');
is(log_of(q{SELECT say(repeat(chr(8364), 100000))}, 'octet_length(message)::text'), 1998, 'a long line is cut between characters');

my $id = enqueue($node, q{SELECT say('try ' || attempt) / (attempt - 1) FROM recur.current_job()}, q{retry_delay => '0'});
is( lines_of($id, qq{concat_ws(' ', attempt, line, message, logged_at <= (SELECT finished_at FROM recur.jobs WHERE id = $id))}),
	'1 1 try 1 t, 2 1 try 2 t', 'each attempt has its own lines');

for my $count (200, 201, 1234)
{
	my $rest = $count - 200;
	is( log_of("SELECT say(n::text) FROM generate_series(1, $count) n", q{line || '=' || message}),
		join(', ',
			(map { "$_=$_" } 1 .. 100),
			$rest ? "101=$rest line" . ($rest > 1 ? 's' : '') . ' left out' : (),
			map { "$_=$_" } $count - 99 .. $count),
		"of $count lines, the first and last 100 are kept");
}
is( run_once(
		$node, q{
		DO $$ DECLARE before bigint := sum(total_bytes) FROM pg_backend_memory_contexts;
		BEGIN
			FOR n IN 1..200000 LOOP RAISE NOTICE 'line %', n; END LOOP;
			ASSERT sum(total_bytes) < before + 1000000 FROM pg_backend_memory_contexts;
		END $$}),
	'succeeded',
	'a flood of notices takes no memory');

my @batch = split /\n/, sql($node, q{SELECT recur.enqueue(handler => 'say_all', payload => '1') FROM generate_series(1, 3)});
is(join('|', map { lines_of($_) } @batch), 'NOTICE 3 jobs||', "a batch's lines go to its first job");

cmp_ok(sql_as($node, 'app', 'SELECT count(*) FROM recur.job_log'), '>', 0, 'an owner reads its lines');
is(sql_as($node, 'other', 'SELECT count(*) FROM recur.job_log'), 0, 'another role does not');

sql($node, q{CREATE INDEX fussy ON recur.job_log ((1 / (message <> 'poison')::int))});
is(run_once($node, q{SELECT say('poison')}), 'succeeded', 'a line that cannot be written does not fail its job');
is(run_once($node, q{SELECT say('poison'); SELECT 'x'::text::int}), 'failed 22P02', 'nor hide its error');

sub context_of
{
	my ($job) = @_;
	outcome($node, $job);
	return sql($node, "SELECT context FROM recur.job_errors WHERE job_id = $job");
}
is(context_of(enqueue_as($node, 'app', "SELECT 1;\n  SELECT 1/0; SELECT 3")), 'statement 2 of 3: SELECT 1/0', 'an error names its statement');
is(context_of(enqueue_as($node, 'app', 'SELECT 1/0')), '', 'if there are several');
is( context_of(enqueue($node, 'SELECT 1; SELECT pg_sleep(1000)', q{timeout => '1 second', max_attempts => 1})),
	'statement 2 of 2: SELECT pg_sleep(1000)',
	'so does a timeout');

my $position = log_position($node);
outcome($node, enqueue_as($node, 'app', q{SELECT recur.step('load', $$DO 'BEGIN RAISE WARNING ''odd''; RAISE ''bad''; END'$$)}));
$id = sql($node, q{SELECT id FROM recur.jobs WHERE step = 'load'});
like(context_of($id), qr/^step "load", pg_recur job $id$/m, "a step's error names the step");
like(slurp_file($node->logfile, $position), qr/WARNING:  odd\n.*\n\tstep "load"/, 'and so do its lines in the server log');

done_testing();
