# On Citus, with a coordinator and two worker nodes, a job that writes to many shards takes effect
# exactly once through crashes. Each node has its own jobs, and our tables cannot be distributed.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use RecurUpdate;
use Test::More;

plan skip_all => 'Citus is not installed' unless library_is_installed('citus');

my ($JOBS, $ROWS, $CRASHES) = (1500, 8, 8);

my ($coordinator, @workers) = my @nodes = map {
	my $node = new_node(
		$_,
		preload => 'citus,pg_recur',
		conf => [
			'citus.enable_statistics_collection = off',
			q{citus.node_conninfo = 'sslmode=disable'},
			'citus.shard_count = 8',
			'max_prepared_transactions = 100',
			'max_worker_processes = 16'
		]);
	$node->append_conf('postgresql.conf', "citus.local_hostname = '" . $node->host . "'");
	$node->start;
	sql($node, 'CREATE EXTENSION citus');
	$node;
} qw(coordinator first second);

sub address { return sprintf q{'%s', %d}, $_[0]->host, $_[0]->port }

# One worker node joins before CREATE EXTENSION and one after. They have an earlier release, and at
# the restart each updates itself, the coordinator while the others are down.
sql($_, 'ALTER SYSTEM SET recur.enabled = off; SELECT pg_reload_conf()') for @nodes;
sql($coordinator, 'SELECT citus_set_coordinator_host(' . address($coordinator) . ')');
sql($coordinator, 'SELECT citus_add_node(' . address($workers[0]) . ')');
sql($coordinator, qq{
	CREATE EXTENSION pg_recur VERSION '$RELEASES[-1]';
	CREATE VIEW scheduling AS SELECT recur.schedule('viewed', '0 0 1 1 *', 'SELECT 1')});
sql($coordinator, 'SELECT citus_add_node(' . address($workers[1]) . ')');
is(join(' ', map { sql($_, $VERSIONS) } @nodes), join(' ', ($RELEASES[-1]) x 3), 'every node has the earlier release');
sql($_, 'ALTER SYSTEM RESET recur.enabled') for @nodes;
$_->stop for @nodes;
for my $node (@nodes)
{
	$node->start;
	wait_for_update($node, 'postgres', $node->name . ' updates itself');
}
is(sql($coordinator, 'BEGIN; SELECT schedule > 0 FROM scheduling; ROLLBACK'), 't', "a user's view on an old signature works");
like(error_as($coordinator, undef, 'ALTER EXTENSION pg_recur UPDATE'), qr/\A(.*NOTICE: .*already installed\n?)+\z/,
	'an update by hand finds nothing left to do');

# Nothing here is unique, so an effect that happens twice is stored twice.
sql($coordinator, qq{
	CREATE TABLE ledger (tenant integer, job bigint);
	SELECT create_distributed_table('ledger', 'tenant');
	CREATE PROCEDURE post() LANGUAGE plpgsql AS \$\$
	DECLARE
		job constant bigint := (recur.current_job()).id;
	BEGIN
		INSERT INTO ledger SELECT tenant, job FROM generate_series(1, $ROWS) tenant;
	END \$\$});

my $done = q{SELECT count(*) FROM recur.jobs WHERE state = 'succeeded'};
for my $round (1 .. $CRASHES)
{
	my $so_far = sql($coordinator, $done);
	sql($coordinator, qq{
		SELECT recur.enqueue('CALL post()', max_attempts => 1000, retry_delay => '10 ms')
		FROM generate_series(($round - 1) * $JOBS / $CRASHES + 1, $round * $JOBS / $CRASHES)});
	wait_until($coordinator, "SELECT ($done) > $so_far");

	my $victim = $round % 2 ? $coordinator : $workers[ $round / 2 % 2 ];
	$victim->stop('immediate');
	$victim->start;
}

# In stages, so that only a stall times out, and not a slow machine.
wait_until($coordinator, "SELECT ($done) >= $_ * $JOBS / 10") for 1 .. 9;
wait_for_value($coordinator, $done, $JOBS, 'every job succeeds');
cmp_ok(sql($coordinator, 'SELECT count(*) FROM recur.job_errors'), '>=', $CRASHES / 2, 'though crashes cut attempts short');

# Citus does this by itself, once a minute.
poll(
	sub {
		sql($coordinator, 'SELECT recover_prepared_transactions()');
		return !grep { sql($_, 'SELECT count(*) FROM pg_prepared_xacts') } @workers;
	}) or die 'prepared transactions are left';
is(sql($coordinator, 'SELECT count(*), count(DISTINCT (job, tenant)), count(DISTINCT job) FROM ledger'),
	join('|', $JOBS * $ROWS, $JOBS * $ROWS, $JOBS), 'each took effect exactly once, on every shard');

for my $worker (@workers)
{
	my ($name, $port) = ($worker->name, $worker->port);
	is(sql($worker, 'SELECT count(*) FROM recur.jobs'), 0, "$name has none of the coordinator's jobs");
	is(run_once($worker, q{INSERT INTO ledger VALUES (0, current_setting('port')::integer)}), 'succeeded', "$name runs its own");
	is(sql($coordinator, "SELECT count(*) FROM ledger WHERE (tenant, job) = (0, $port)"), 1, 'on itself');
}

sql($coordinator, q{
	SELECT run_command_on_workers($$SELECT recur.schedule('local', '* * * * * *', 'SELECT 1')$$)});
wait_until($_, q{SELECT count(*) > 0 FROM recur.jobs WHERE schedule_name = 'local' AND state = 'succeeded'},
	'a schedule that is spread over the nodes fires on ' . $_->name)
  for @workers;

for my $call (
	q{create_distributed_table('recur.jobs', 'id')},
	q{create_distributed_table('recur.job_errors', 'job_id')},
	q{create_distributed_table_concurrently('recur.jobs', 'id')},
	q{create_reference_table('recur.schedules')},
	q{citus_add_local_table_to_metadata('recur.jobs')},
	q{citus_schema_distribute('recur')},
	q{alter_table_set_access_method('recur.jobs', 'columnar')})
{
	like(error_as($coordinator, undef, "SET citus.enable_unsafe_triggers = $_; SELECT $call"),
		qr/ERROR: .*cannot/, "$call is refused, with unsafe triggers $_")
	  for qw(off on);
}
is(sql($coordinator, 'SELECT logicalrelid FROM pg_dist_partition'), 'ledger', 'so only the ledger is distributed');

like(error_as($coordinator, undef, 'ALTER TABLE ledger ADD FOREIGN KEY (job) REFERENCES recur.jobs'),
	qr/ERROR: /, 'a distributed table cannot refer to recur.jobs');
is(error_as($coordinator, undef, 'CREATE INDEX ON recur.jobs (result); ALTER TABLE ledger ADD note text'),
	'', 'other DDL goes on');
is(sql($_, 'SELECT problem FROM recur.table_problems()'), '', 'the tables are sound on ' . $_->name) for @nodes;

$_->stop for @nodes;
done_testing();
