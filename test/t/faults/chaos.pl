# The workloads in test/lib/Chaos run together through faults in a seeded order. Afterwards no job is
# lost or left unfinished, and each workload checks its own promises.
#
# RECUR_CHAOS_FAULTS   how many faults (default: each kind at each moment once)
# RECUR_CHAOS_SEED     decides their order, their timing and the work (default: 1)
#
# Packages: python3
use strict;
use warnings FATAL => 'all';

use Chaos::Batches;
use Chaos::Beats;
use Chaos::Chain;
use Chaos::Deliveries;
use Chaos::Faults;
use Chaos::Graphs;
use Chaos::Hasty;
use Chaos::Instalments;
use Chaos::Ledger;
use Chaos::Limits;
use Chaos::RollUp;
use List::Util qw(shuffle);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;
use Time::HiRes qw(sleep);

my $MOST_UNFINISHED = 40;

# Well within the minute after which the scheduler would mend a lost release by itself.
my $PROMPTLY = $ENV{RECUR_VALGRIND} ? undef : 40;

# With this WAL writer, a commit that is not flushed on purpose is lost in a crash.
my $node = start_node('main',
	conf => [ 'recur.retention = -1', 'log_checkpoints = off', 'wal_writer_delay = 10s', 'max_prepared_transactions = 2' ]);
my $ledger = Chaos::Ledger->new($node);
my @workloads = ($ledger, map { "Chaos::$_"->new($node) } qw(Beats Chain Limits Graphs Batches Hasty Instalments RollUp));
my @deliveries = Chaos::Deliveries::is_built() ? Chaos::Deliveries->new($node) : ();
push @workloads, @deliveries;
my $WORK = join '', map { $_->work } @workloads;

my @ordered;      # the jobs whose enqueue was acknowledged
my @cancelled;    # those for which recur.cancel() returned true
my @poisoned;

sub feed
{
	push @ordered, split /\n/, sql($node, join('', map { $_->feed } shuffle @workloads) . $WORK);
	return;
}

# The outside workers do their rounds meanwhile.
sub work_until
{
	my ($query) = @_;
	wait_until($node, 'SELECT true');
	poll(sub { sql($node, "$WORK $query") eq 't' }, $PROMPTLY) and return;
	diag sql(
		$node, q{
		SELECT id, state, blocked_by, limit_name, limit_key, run_id, step, queue, command, handler, last_error
		FROM recur.jobs WHERE finished_at IS NULL ORDER BY id LIMIT 50; TABLE recur.requests});
	die "jobs are stuck: $query";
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
	feed();
	$wait_for_rows->(q{SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted});
	$holder->query_safe(q{SELECT FROM recur.jobs WHERE state = 'running' AND queue IS NULL FOR UPDATE SKIP LOCKED});
	$holder->query_safe('SELECT pg_advisory_unlock(1)');
	$wait_for_rows->('SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))');
	$fault->();
	$holder->quit;
	return;
}

sub at_random
{
	my ($fault) = @_;
	feed();
	sleep rand 0.08;
	$fault->();
	return;
}

# For a while after a crash every claim is flushed, which a clean restart ends.
sub crash_amid_asynchronous_commits
{
	$node->restart;
	feed();
	work_until(q{SELECT count(*) <= 2 FROM recur.jobs WHERE finished_at IS NULL AND command = 'CALL hurry()'});
	push @poisoned, poison_job($node, 'hasty', 1);
	return;
}

my %faults = process_faults($node);
my @deck = map { [ $_, \&at_the_mark ] } sort keys %faults;

# These would wait for the locks that at_the_mark holds.
%faults = (
	%faults, table_faults($node), map({ $_->faults } @deliveries),
	'recur.cancel' => sub { push @cancelled, $ledger->cancel_one },
	'a poison job' => sub { push @poisoned, poison_job($node, 'NONE', 2) },
	'a crash amid asynchronous commits' => \&crash_amid_asynchronous_commits);
push @deck, map { [ $_, \&at_random ] } sort keys %faults;

my $seed = $ENV{RECUR_CHAOS_SEED} // 1;
my $fault_count = $ENV{RECUR_CHAOS_FAULTS} // @deck;
srand $seed;

my (@hand, %struck);
for my $number (1 .. $fault_count)
{
	@hand = shuffle @deck unless @hand;
	my ($name, $moment) = @{ shift @hand };
	print "### Fault $number: $name\n";
	work_until("SELECT count(*) <= $MOST_UNFINISHED FROM recur.jobs WHERE finished_at IS NULL");
	$moment->($faults{$name});
	$struck{$name}++;
}

my $calm_since = sql($node, 'SELECT now()');
work_until("SELECT bool_and(next_fire_at > '$calm_since') FROM recur.schedules");
work_until("SELECT count(*) = 0 FROM recur.runs WHERE state = 'running' AND scheduled_for <= '$calm_since'");
note "every run has ended after $fault_count faults with seed $seed";

sub ids { return "'{@{[ join ',', @_ ]}}'::bigint[]" }

is( sql(
		$node, qq{
		SELECT id, ordered FROM (SELECT id FROM recur.jobs WHERE schedule_id IS NULL AND run_id IS NULL) found
		FULL JOIN unnest(@{[ ids(@ordered, @poisoned) ]}) ordered ON id = ordered WHERE id IS NULL OR ordered IS NULL}),
	'', 'every job that was enqueued is there');
is( sql(
		$node, qq{
		SELECT id, state, last_error FROM recur.jobs
		WHERE scheduled_for <= '$calm_since' AND state <> 'succeeded' AND id <> ALL (@{[ ids(@poisoned) ]})
		  AND NOT (state = 'cancelled' AND id = ANY (@{[ ids(@cancelled) ]}))
		  AND NOT (state = 'failed' AND max_attempts = 1)}),
	'', 'every job succeeded, unless it was cancelled or lost its only attempt');
is( sql(
		$node, q{
		SELECT id FROM recur.jobs j WHERE state = 'succeeded'
		AND attempt <> 1 + (SELECT count(*) FROM recur.job_errors WHERE job_id = j.id)}),
	'', 'every attempt that did not succeed has its error');
$_->check($calm_since) for @workloads;

my %errors = map { split /\|/ } split /\n/, sql($node, 'SELECT sqlstate, count(*) FROM recur.job_errors GROUP BY 1');
is_deeply([ grep { !/^(P0001|38000|08006|57014|57P01|57P02)$/ } keys %errors ],
	[], 'attempts failed only by their own error or answer, a cancel, a lapsed lease, a termination or a crash');
ok($errors{'57P02'}, 'crashes hit running jobs') if $fault_count >= @deck;

my $log = slurp_file($node->logfile);
my $kills = sql($node, qq{SELECT coalesce(sum(max_attempts), 0) FROM recur.jobs WHERE id = ANY (@{[ ids(@poisoned) ]})});
$kills += $struck{$_} for grep { /^kill/ } keys %struck;
is(scalar(() = $log =~ /terminated by signal 9:/g), $kills, 'a poison job crashes the server once for each attempt');
is_deeply([ $log =~ /^.*(?:PANIC|TRAP|terminated by signal (?!9:)).*$/mg ], [], 'the server never crashed by itself');

note "$struck{$_} x $_" for sort keys %struck;
note "$errors{$_} attempts failed with $_" for sort keys %errors;
note 'jobs: ', sql($node, q{SELECT string_agg(n || ' ' || state, ', ') FROM (SELECT state, count(*) n FROM recur.jobs GROUP BY 1) c});

$node->stop;
done_testing();
