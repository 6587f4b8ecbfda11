# recur.try_run() gives what the workers give, lends no rights, and commits nothing.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'max_prepared_transactions = 2');
add_roles($node, 'app');
sql(
	$node, q{
	CREATE SCHEMA billing AUTHORIZATION app; GRANT CREATE ON SCHEMA public TO app;
	ALTER ROLE app SET timezone = 'Japan';
	SET ROLE app;
	CREATE TABLE trail (what text);
	CREATE TABLE billing.tenants AS SELECT generate_series(1, 3) AS id;
	CREATE TYPE tenant AS (id int);
	CREATE PROCEDURE bill(given tenant) LANGUAGE sql AS $$ SELECT recur.set_output(to_jsonb(given.id * 10)) $$;
	CREATE FUNCTION bill_all(given jsonb[]) RETURNS void LANGUAGE sql AS $$ INSERT INTO trail SELECT unnest(given) $$;
	SET search_path = billing;
	SELECT recur.schedule('pipeline', '0 0 1 1 *', $job$
		SELECT recur.step('bill', handler => 'bill', for_each => ARRAY(SELECT jsonb_build_object('id', id) FROM tenants));
		SELECT recur.step('slices', $$
			SELECT recur.set_output(to_jsonb(coalesce(output::int, 0) + 1)), recur.progress(1) FROM recur.current_job();
			SELECT recur.snooze('0') FROM recur.current_job() WHERE attempt < 3 $$);
		SELECT recur.step('sum', $$
			CREATE TEMP TABLE scratch AS TABLE tenants;
			SELECT recur.step('nested', 'CREATE TEMP TABLE scratch AS TABLE tenants'), recur.set_output(to_jsonb(sum(output::int)))
			FROM recur.jobs WHERE step = 'bill' AND run_id = (recur.current_job()).run_id $$, after => '{bill}');
		SELECT recur.step('batch', handler => 'bill_all', payload => '{"n": 1}', always => true, after => '{sum}');
		SELECT recur.set_output(jsonb_build_array(day, period_start, period_end, current_user)) FROM recur.occurrence()
	$job$)});

sub tried
{
	my ($statements, %options) = @_;
	my (undef, $output, $messages) =
	  $node->psql('postgres', "\\set VERBOSITY sqlstate\nBEGIN; SET ROLE app; $statements;\nROLLBACK", on_error_stop => 0, %options);
	return join ' ', grep { length } split(/\n/, $output), $messages =~ /ERROR:  (\w+)/g;
}

sub with_command { return "SELECT FROM recur.schedule('s', '0 0 * * *', \$job\$$_[0]\$job\$);" }
my $try = q{SELECT count(*) FROM recur.try_run('s')};

my $listed = q{SELECT string_agg(concat_ws(' ', step, payload, result, output), '; ' ORDER BY step, payload)};
my $by_trial = tried("SET timezone = 'Iceland'; $listed FROM recur.try_run('pipeline')");
is(sql($node, 'SELECT (SELECT count(*) FROM trail) + count(*) FROM recur.jobs'), 0, 'a trial leaves nothing');
my $id = sql_as($node, 'app', q{SELECT recur.trigger_now('pipeline')});
wait_until($node, "SELECT run_state = 'succeeded' FROM recur.jobs WHERE id = $id");
is($by_trial, sql($node, "$listed FROM recur.jobs"), 'it gives what the workers give');
like($by_trial, qr/slices \{\} SELECT 0 3; sum \{\} SELECT 1 60; .*T09:00:00\+09:00/, "with the owner's settings");
is(tried(q{SELECT coalesce(step, 'first') FROM recur.try_run('pipeline'); SELECT DISTINCT state FROM recur.runs}),
	'first bill bill bill slices sum batch nested succeeded', 'the steps come in order, and the run ends');
is(tried(q{SELECT output->>0 FROM recur.try_run('pipeline', '2090-06-01') WHERE step IS NULL}), '2090-01-01', 'as_of picks the occurrence');
is( tried(
		q{SELECT FROM recur.set_limit('closed', max_running => 0); SELECT FROM recur.pause('pipeline');
		SELECT FROM recur.schedule('s', '0 0 * * *', $$SELECT recur.step('out', queue => 'q', limit_name => 'closed'),
			recur.step('then', 'SELECT', after => '{out}')$$, limit_name => 'closed', expires_after => '1 s', after => '{pipeline}');
		SELECT FROM recur.pause('s');} . $try),
	3, 'nothing holds it back, and a queue job counts as done');
is( tried(
		q{CREATE TABLE visits AS SELECT now() - n * interval '1 day' AS at FROM generate_series(1, 20000) n;
		SELECT FROM recur.schedule('s', '* * * * *', handler => 'recur.purge',
			payload => '{"table_name": "visits", "column_name": "at", "keep": "252 hours"}');
		SELECT output FROM recur.try_run('s')}),
	'{"deleted": 19990, "finished": true}', 'recur.purge works');

sql_as(
	$node, 'app', q{
	CREATE TABLE events (id serial);
	SELECT recur.schedule('roll-up', '0 0 1 1 *', $$
		SELECT recur.step('sum', 'SELECT recur.set_output(to_jsonb(sum(id))) FROM recur.new_rows(NULL::events)')
	$$, new_rows_of => 'events')});
for ([ 2, 'sum {} SELECT 1 3; {} SELECT 1' ], [ 0, '{} no new rows' ], [ 1, 'sum {} SELECT 1 3; {} SELECT 1' ])
{
	my ($count, $expected) = @$_;
	sql($node, "INSERT INTO events SELECT FROM generate_series(1, $count)");
	is(tried("$listed FROM recur.try_run('roll-up')"), $expected, "a trial with $count new rows");
	$id = sql_as($node, 'app', q{SELECT recur.trigger_now('roll-up')});
	wait_until($node, "SELECT state = 'succeeded' FROM recur.runs WHERE id = $id");
	is(sql($node, "$listed FROM recur.jobs WHERE $id IN (id, run_id)"), $expected, 'and the workers');
}

{
	local $ENV{PGOPTIONS} = '-c DateStyle=German -c work_mem=9MB -c lo_compat_privileges=on -c bytea_output=escape -c seq_page_cost=2';
	my $settings = q{concat_ws(',', VARIADIC ARRAY(SELECT current_setting(unnest(
		'{DateStyle, work_mem, lo_compat_privileges, bytea_output, seq_page_cost}'::text[]))))};
	sql($node, q{ALTER SYSTEM SET work_mem = '6MB'});
	is(tried(with_command("SELECT recur.set_output(to_jsonb($settings))") . "SELECT output FROM recur.try_run('s'); SELECT $settings"),
		'"ISO, MDY,6MB,off,hex,1" German, DMY,9MB,on,escape,2', "the job has the server's settings, and not those of the caller's connection");
}

is(tried(with_command(q{SELECT recur.snooze('1 day') FROM recur.current_job() WHERE attempt <= 1000}) . $try), 1, 'it may snooze 1,000 times');
is(tried(with_command($_->[0]) . $try), $_->[1], "$_->[1]: $_->[0]")
  for [ 'SELECT 1/0', 22012 ], [ q{SELECT recur.snooze('1 day')}, 54000 ], [ q{SELECT recur.try_run('s')}, 55000 ],
  (map { [ $_, '0A000' ] } 'VACUUM trail', 'SELECT; COMMIT', 'DO $$ BEGIN COMMIT; END $$', 'CREATE INDEX CONCURRENTLY ON trail (what)',
	'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE'),
  (map { [ $_, 42501 ] } 'RESET ROLE', 'SET ROLE NONE', 'RESET SESSION AUTHORIZATION', q{SELECT set_config('role', 'none', true)});
is(tried(q{SELECT recur.try_run('none')}), 42704, 'the schedule must exist');
is(tried(q{RESET ROLE; SELECT recur.try_run('pipeline')}), 42501, 'a superuser is not its owner');

# A deferred trigger that defers another, which tries to become the caller.
sql_as(
	$node, 'app', q{
	CREATE TABLE late (n int);
	CREATE FUNCTION later() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		IF NEW.n = 2 THEN SET CONSTRAINTS ALL DEFERRED; INSERT INTO late VALUES (3); END IF;
		IF NEW.n = 3 THEN RESET ROLE; END IF;
		INSERT INTO trail VALUES ('fired');
		RETURN NULL;
	END $$;
	CREATE CONSTRAINT TRIGGER later AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION later();
	CREATE TABLE prompt (n int UNIQUE DEFERRABLE)});
my $fired = q{SELECT count(*) FROM trail WHERE what = 'fired'};
is(tried(with_command('INSERT INTO late VALUES (1)') . "$try; $fired; INSERT INTO late VALUES (1); $fired; INSERT INTO prompt VALUES (1), (1)"),
	'1 1 1 23505', 'deferred triggers fire before it returns, and constraints keep their modes');
is(tried(with_command('INSERT INTO late VALUES (2)') . $try), 42501, 'a trigger cannot wait for the caller');

is( tried(
		with_command($_->[0])
		  . "RESET ROLE; DECLARE secret CURSOR FOR SELECT rolname FROM pg_authid WHERE rolname = 'app'; SET ROLE app;
		  SAVEPOINT s; $try; ROLLBACK TO s; FETCH secret"),
	$_->[1],
	"the caller's cursor stays the caller's: $_->[0]")
  for [ 'FETCH secret', 'app 55000' ], [ 'CLOSE secret', 'app 24000' ], [ 'CLOSE ALL', '1 app' ];
is(tried(with_command('SELECT') . q{DO $$ DECLARE n int; BEGIN
		FOR n IN SELECT generate_series(1, 60) LOOP PERFORM recur.try_run('s'); END LOOP; END $$;
		SELECT count(*) FROM recur.jobs WHERE schedule_name = 's'}), 60, 'so a loop can call it');

my $session = q{
	SELECT concat_ws(',', current_user, current_setting('work_mem'), current_setting('search_path'), (recur.current_job()).id,
		(SELECT string_agg(relname, '+') FROM pg_class WHERE relnamespace = pg_my_temp_schema()),
		(SELECT string_agg(name, '+') FROM pg_prepared_statements), (SELECT string_agg(name, '+') FROM pg_cursors),
		(SELECT string_agg(objid::text, '+') FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()))};
my $own = q{SET work_mem = '3MB'; CREATE TEMP TABLE mine (); PREPARE mine AS SELECT; DECLARE mine CURSOR FOR SELECT;
	SELECT FROM pg_advisory_lock(1);};
my $mess = q{SET work_mem = '9MB'; SET search_path = billing; CREATE TEMP TABLE its (); PREPARE its AS SELECT;
	DECLARE its CURSOR WITH HOLD FOR SELECT; SELECT pg_advisory_lock(2), pg_advisory_lock(2)};
my $as_found = 'app,3MB,"$user", public,mine,mine,mine,1';
is(tried($own . with_command($mess) . "$try; $session"), "1 $as_found", 'the session is as it was');
is(tried($own . with_command("$mess; SELECT 1/0") . "SAVEPOINT s; $try; ROLLBACK TO s; $session"), "$as_found 22012", 'also after an error');

sql_as($node, 'app', with_command(q{INSERT INTO trail VALUES ('tried')}));
is(tried($_), '1 55000', "nothing commits: $_")
  for "$try; COMMIT", "$try; COMMIT AND CHAIN", "$try; PREPARE TRANSACTION 'x'", "SAVEPOINT s; $try; RELEASE s; COMMIT",
  "SAVEPOINT s; $try; ROLLBACK TO s; COMMIT";
like(error_as($node, 'app', $_), qr/can only roll back/, "nor outside a block: $_")
  for $try, q{DO $$ BEGIN PERFORM recur.try_run('s'); COMMIT; END $$},
  q{DO $$ BEGIN PERFORM recur.try_run('s'); COMMIT AND CHAIN; END $$},
  q{CREATE PROCEDURE pg_temp.p() LANGUAGE plpgsql AS $$ BEGIN PERFORM recur.try_run('s'); COMMIT; END $$; CALL pg_temp.p()},
  q{DECLARE c CURSOR WITH HOLD FOR SELECT recur.try_run('s')};
sql(
	$node, qq{
	CREATE EXTENSION postgres_fdw;
	CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '@{[ $node->host ]}', port '@{[ $node->port ]}', dbname 'postgres');
	CREATE USER MAPPING FOR CURRENT_USER SERVER here;
	CREATE FOREIGN TABLE far_trail (what text) SERVER here OPTIONS (table_name 'trail');
	SELECT recur.schedule('far', '0 0 1 1 *', \$\$INSERT INTO far_trail VALUES ('tried')\$\$)});
like(error_as($node, undef, q{SELECT recur.try_run('far')}), qr/can only roll back/, 'nor through a foreign table');
is(sql($node, q{SELECT count(*) FROM trail WHERE what = 'tried'}), 0, 'and nothing has');
is(tried("$try; ROLLBACK; INSERT INTO trail VALUES ('next'); BEGIN; SELECT what FROM trail WHERE what = 'next'"),
	'1 next', 'the next transaction commits');
is(run_as($node, 'app', $try), 'failed: recur.try_run() cannot be called inside a job', 'a real job cannot call it');

done_testing();
