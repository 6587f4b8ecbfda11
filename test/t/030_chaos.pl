# A ledger and two every-second schedules run through faults in a seeded order. Afterwards each job
# has taken effect exactly once, no occurrence is missing or doubled, and nothing is left running.
#
# RECUR_CHAOS_FAULTS   how many faults (default: each kind at each moment once)
# RECUR_CHAOS_SEED     decides their order, their timing and the amounts (default: 1)
use strict;
use warnings FATAL => 'all';

use List::Util qw(shuffle sum0);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;
use Time::HiRes qw(sleep);

my $BATCH = 16;

my $node = start_node('main', conf => [ 'recur.retention = -1', 'log_checkpoints = off' ]);

# Nothing here is unique, so an effect that happens twice is stored twice.
$node->safe_psql(
	'postgres', q{
	CREATE ROLE teller LOGIN;
	GRANT USAGE ON SCHEMA recur TO teller;
	CREATE TABLE accounts AS SELECT id, 0::bigint AS balance FROM generate_series(0, 99) id;
	CREATE TABLE ledger (job_id bigint, amount int);
	CREATE TABLE beats (schedule_name text, scheduled_for timestamptz);
	GRANT ALL ON accounts, ledger TO teller;

	CREATE PROCEDURE deposit(payload jsonb) LANGUAGE plpgsql AS $$
	DECLARE
		job recur.jobs := recur.current_job();
		amount int := payload->>'amount';
	BEGIN
		INSERT INTO ledger VALUES (job.id, amount);
		PERFORM pg_advisory_xact_lock_shared(1);  -- see at_the_mark
		PERFORM pg_sleep(0.02);
		UPDATE accounts SET balance = balance + amount WHERE id = job.id % 100;
		IF amount % 10 = 0 AND job.attempt = 1 THEN
			RAISE 'declined the first time';
		END IF;
	END $$;

	CREATE FUNCTION order_deposit(amount int) RETURNS bigint RETURN recur.enqueue(
		command => CASE WHEN amount % 3 = 0 THEN 'CALL deposit((recur.current_job()).payload)' END,
		handler => CASE WHEN amount % 3 > 0 THEN 'deposit' END,
		payload => jsonb_build_object('amount', amount), max_attempts => 10000, retry_delay => '0');

	SELECT recur.schedule(overlap, '* * * * * *',
		'INSERT INTO beats SELECT schedule_name, scheduled_for FROM recur.current_job()',
		catch_up => 'backfill', max_backfill => 10000, overlap => overlap, max_attempts => 10000,
		retry_delay => '0', starts_at => date_trunc('second', now()))
	FROM unnest('{wait, allow}'::text[]) overlap});

my %ordered;      # the amount of each job whose enqueue was acknowledged
my %cancelled;    # the jobs for which recur.cancel() returned true

sub order_deposits
{
	my @amounts = map { 1 + int rand 1000 } 1 .. $BATCH;
	my $role = rand() < 0.5 ? 'teller' : 'NONE';
	my @ids = split /\n/,
	  $node->safe_psql('postgres',
		"SET ROLE $role; SELECT order_deposit(amount) FROM unnest(ARRAY[@{[ join ',', @amounts ]}]) amount");
	@ordered{@ids} = @amounts;
	return;
}

sub is_child_of_postmaster
{
	my ($pid) = @_;
	my ($postmaster) = slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;
	my $status = eval { slurp_file("/proc/$pid/status") } // '';
	return $status =~ /^PPid:\s+$postmaster$/m;
}

# A worker can leave between being found and being signalled. Then another is tried.
sub strike_worker
{
	my ($kind, $strike) = @_;
	my $choice = rand;
	poll(
		sub {
			my @pids = worker_pids($node, $kind);
			return @pids && $strike->($pids[ $choice * @pids ]);
		}) or die "found no $kind to strike";
	return;
}

sub kill_worker
{
	my ($kind) = @_;
	my $position = log_position($node);
	strike_worker($kind, sub { is_child_of_postmaster($_[0]) && kill 'KILL', $_[0] });
	wait_for_log($node, qr/terminated by signal 9.*ready to accept connections/s, $position);
	return;
}

sub signal_worker
{
	my ($kind, $function) = @_;
	strike_worker($kind, sub { $node->safe_psql('postgres', "SELECT $function($_[0])") eq 't' });
	return;
}

sub cancel_running_deposits
{
	$cancelled{$_} = 1
	  for split /\n/, $node->safe_psql(
		'postgres', q{
		WITH running AS MATERIALIZED (
			SELECT id FROM recur.jobs WHERE state = 'running' AND schedule_id IS NULL LIMIT 1)
		SELECT id FROM running WHERE recur.cancel(id)});
	return;
}

my %faults;
for my $kind (qw(launcher scheduler executor))
{
	$faults{"kill -9 of the $kind"} = sub { kill_worker($kind) };
	for my $function (qw(pg_terminate_backend pg_cancel_backend))
	{
		$faults{"$function of the $kind"} = sub { signal_worker($kind, $function) };
	}
}
for my $mode (qw(fast immediate))
{
	$faults{"$mode shutdown"} = sub { $node->stop($mode); $node->start };
}

# By chance a fault would hardly ever fall between a job's work and its mark, which is where a
# doubled effect comes from. A lock on the rows of running jobs holds executors at that very point.
sub at_the_mark
{
	my ($fault) = @_;
	my $holder = open_session($node);
	my $wait_for_rows = sub {
		my ($query) = @_;
		poll(sub { $holder->query_safe("SELECT count(*) FROM ($query) found") }) or die "no rows from $query";
	};
	$holder->query_safe('BEGIN; SELECT pg_advisory_lock(1)');
	order_deposits();
	$wait_for_rows->(q{SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted});
	$holder->query_safe(q{SELECT FROM recur.jobs WHERE state = 'running' FOR UPDATE SKIP LOCKED});
	$holder->query_safe('SELECT pg_advisory_unlock(1)');
	$wait_for_rows->('SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))');
	$fault->();
	$holder->quit;
	return;
}

sub at_random
{
	my ($fault) = @_;
	order_deposits();
	sleep rand 0.08;
	$fault->();
	return;
}

my @deck = map { ([ $_, \&at_random ], [ $_, \&at_the_mark ]) } sort keys %faults;

# A cancel may wait for the lock that at_the_mark holds.
$faults{'recur.cancel'} = \&cancel_running_deposits;
push @deck, [ 'recur.cancel', \&at_random ];

my $seed = $ENV{RECUR_CHAOS_SEED} // 1;
my $fault_count = $ENV{RECUR_CHAOS_FAULTS} // @deck;
srand $seed;

my (@hand, %struck);
for my $number (1 .. $fault_count)
{
	@hand = shuffle @deck unless @hand;
	my ($name, $moment) = @{ shift @hand };
	print "### Fault $number: $name\n";
	wait_until($node, "SELECT count(*) <= $BATCH FROM recur.jobs WHERE finished_at IS NULL");
	$moment->($faults{$name});
	$struck{$name}++;
}

my $calm_since = $node->safe_psql('postgres', 'SELECT now()');
wait_until(
	$node,
	"SELECT bool_and(next_fire_at > '$calm_since') FROM recur.schedules",
	"the schedules catch up after $fault_count faults with seed $seed");
wait_until(
	$node,
	"SELECT count(*) = 0 FROM recur.jobs WHERE finished_at IS NULL AND scheduled_for <= '$calm_since'",
	'no job is left pending or running');

sub rows { return [ split /\n/, $node->safe_psql('postgres', $_[0]) ] }

my %state = map { split /\|/ } @{ rows('SELECT id, state FROM recur.jobs WHERE schedule_id IS NULL') };
my @ids = sort { $a <=> $b } keys %ordered;
is_deeply([ sort { $a <=> $b } keys %state ], \@ids, 'every job that was enqueued is there');
is_deeply([ grep { $state{$_} ne 'succeeded' && !($state{$_} eq 'cancelled' && $cancelled{$_}) } @ids ],
	[], 'every job succeeded, unless it was cancelled');

my @succeeded = grep { $state{$_} eq 'succeeded' } @ids;
is_deeply(
	rows('SELECT job_id, amount FROM ledger ORDER BY job_id'),
	[ map { "$_|$ordered{$_}" } @succeeded ],
	'the ledger has one entry for each job that succeeded, and none for any other');
is_deeply(rows('SELECT sum(balance) FROM accounts'), [ sum0(@ordered{@succeeded}) ], 'the balances agree');

for my $source ('recur.jobs', 'beats')
{
	is_deeply(
		rows(
			qq{
			SELECT s.name, occurrence, count(found.scheduled_for)
			FROM recur.schedules s
			CROSS JOIN generate_series(s.starts_at, '$calm_since', '1 second') occurrence
			LEFT JOIN $source found ON (found.schedule_name, found.scheduled_for) = (s.name, occurrence)
			GROUP BY 1, 2 HAVING count(found.scheduled_for) <> 1}),
		[],
		"$source has each occurrence once");
}
is_deeply(rows('TABLE recur.skips'), [], 'no occurrence was skipped');
is_deeply(
	rows(
		q{
		SELECT id FROM recur.jobs j WHERE state = 'succeeded'
		AND attempt <> 1 + (SELECT count(*) FROM recur.job_errors WHERE job_id = j.id)}),
	[],
	'every attempt that did not succeed has its error');

my %errors = map { split /\|/ } @{ rows('SELECT sqlstate, count(*) FROM recur.job_errors GROUP BY 1') };
is_deeply([ grep { !/^(P0001|57014|57P01|57P02)$/ } keys %errors ],
	[], 'attempts failed only by their own error, a cancel, a termination or a crash');
ok($errors{'57P02'}, 'crashes hit running jobs') if $fault_count >= @deck;
is_deeply([ slurp_file($node->logfile) =~ /^.*(?:PANIC|TRAP|terminated by signal (?!9:)).*$/mg ],
	[], 'the server never crashed by itself');

note "$struck{$_} x $_" for sort keys %struck;
note "$errors{$_} attempts failed with $_" for sort keys %errors;
note scalar(@succeeded), ' of ', scalar(@ids), ' deposits succeeded; ', rows('SELECT count(*) FROM beats')->[0],
  ' occurrences ran';

$node->stop;
done_testing();
