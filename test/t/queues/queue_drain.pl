# Eight example workers drain 20,000 jobs, directly and then through PgBouncer. Mid-job, some are
# killed and one is frozen until others have done its job. Each job takes effect once.
#
# Packages: pgbouncer python3-psycopg
# Versions: one
use strict;
use warnings FATAL => 'all';

use ExampleWorker;
use RecurTest;
use Test::More;

my $jobs = 20_000;

sub drain
{
	my ($node, $route, $dsn) = @_;
	my $sql = sub { $node->safe_psql('postgres', "SET ROLE shop; $_[0]") };

	# Further apart than a batch, so that four workers come to the gate while the others run on.
	$sql->(
		qq{INSERT INTO gated_orders SELECT n * 1000 FROM generate_series(1, 4) n;
		SELECT count(place_order(n, max_attempts => 10)) FROM generate_series(1, $jobs) n});
	my $gate = close_gate($node);

	my ($started, %workers) = (0);
	my $hire = sub {
		my $name = "drain_${route}_" . ++$started;
		$workers{$name} = start_worker($name, $dsn, '--listen-dsn', $node->connstr('postgres'),
			'--batch', 100, '--lease', 5, '--poll', 3600);
	};
	$hire->() for 1 .. 8;

	my ($frozen, @killed) = (held_at_gate($node, 4))[ 0 .. 3 ];
	$workers{$frozen}->signal('STOP');
	for my $name (@killed)
	{
		(delete $workers{$name})->stop('KILL');
		$hire->();
	}
	$gate->quit;

	# One session, since a new connection for each look would cost more than the workers do.
	my $watcher = open_session($node);
	my $unfinished = q{SELECT pg_sleep(0.2), EXISTS (SELECT FROM recur.jobs WHERE finished_at IS NULL)};
	poll(sub { $watcher->query_safe($unfinished) eq '|f' }, 4 * $PostgreSQL::Test::Utils::timeout_default)
	  or die 'the queue was not drained';
	$watcher->quit;

	is( $sql->(
			qq{SELECT state FROM pg_stat_activity
			WHERE application_name = '$frozen' AND query ~ 'INSERT INTO receipts'}),
		'idle in transaction',
		"$route: the frozen worker has done its work but not committed");
	$workers{$frozen}->signal('CONT');
	is_deeply([ map { $_->stop } values %workers ], [ (0) x 8 ], "$route: all workers stop cleanly");
	like($workers{$frozen}->output, qr/holds no lease/, "$route: the one that woke late was refused");

	is($sql->('SELECT state, count(*) FROM recur.jobs GROUP BY 1'),
		"succeeded|$jobs", "$route: every job succeeded");
	is($sql->('SELECT count(*), count(DISTINCT order_id), min(order_id), max(order_id) FROM receipts'),
		"$jobs|$jobs|1|$jobs", "$route: and took effect once");
	cmp_ok(
		$sql->(
			q{SELECT sum(attempt - 1) FROM gated_orders
			JOIN recur.jobs ON payload['order_id'] = to_jsonb(order_id)}),
		'>=', 4,
		"$route: the interrupted jobs did so on a later attempt");
	is($sql->(q{SELECT message FROM recur.job_errors WHERE message !~ 'lease ran out' LIMIT 3}),
		'', "$route: nothing else went wrong");
	return;
}

for my $route ('direct', 'pooled')
{
	my $node = start_node($route);
	create_shop($node);
	my ($pgbouncer, $dsn) =
	  $route eq 'pooled' ? start_pgbouncer($node, 12) : (undef, $node->connstr('postgres'));
	drain($node, $route, $dsn);
	$pgbouncer->stop if $pgbouncer;
	$node->stop('immediate');
}

done_testing();
