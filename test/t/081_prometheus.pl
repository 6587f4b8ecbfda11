# docs/examples/prometheus.yaml, served by the real exporter to a monitoring role.
#
# Packages: prometheus-postgres-exporter
# Versions: one
use strict;
use warnings FATAL => 'all';

use File::Spec;
use HTTP::Tiny;
use IPC::Run;
use List::Util qw(first);
use RecurTest;
use Test::More;

my $program = first { -x } map { "$_/prometheus-postgres-exporter" } File::Spec->path;
plan skip_all => 'prometheus-postgres-exporter is not installed' unless $program;

my $node = start_node('main');
$node->safe_psql(
	'postgres', q{
	CREATE ROLE exporter LOGIN IN ROLE pg_monitor;
	GRANT USAGE ON SCHEMA recur TO exporter;
	SELECT recur.schedule(name, '0 0 1 1 *', command, max_attempts => 1, starts_at => '2090-01-01'),
	       recur.trigger_now(name)
	FROM (VALUES ('a', 'SELECT 1'), ('b', 'SELECT 1'), ('c', 'SELECT 1 / 0')) s (name, command)});
wait_until($node, 'SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs');
$node->safe_psql(
	'postgres', q{
	SELECT recur.enqueue(queue => 'mail', run_at => now() - interval '1 hour') FROM generate_series(1, 3);
	SELECT recur.claim('mail')});

my $address = '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
my $queries = ($ENV{RECUR_SOURCE_DIR} // '.') . '/docs/examples/prometheus.yaml';
local $ENV{DATA_SOURCE_NAME} = $node->connstr('postgres') . ' user=exporter sslmode=disable';
my $exporter = IPC::Run::start(
	[
		$program, "--web.listen-address=$address",
		"--extend.query-path=$queries", '--disable-default-metrics',
		'--disable-settings-metrics'
	],
	init => sub { delete @ENV{ grep { /^PG/ } keys %ENV } });
END { local $? = $?; $exporter->kill_kill if $exporter }

my $client = HTTP::Tiny->new(proxy => undef, http_proxy => undef);
my $page = poll(
	sub {
		my $response = $client->get("http://$address/metrics");
		return $response->{success} && $response->{content};
	}) // die 'the exporter does not answer';

sub metric
{
	my ($name, $label) = @_;
	$label //= 'datname="postgres"';
	return $page =~ /^$name\{[^}]*\Q$label\E[^}]*\} (\S+)$/m ? $1 : 'absent';
}

like($page, qr/^pg_exporter_last_scrape_error 0$/m, 'every query runs');
for my $check (split /\n/, $node->safe_psql('postgres', 'SELECT name FROM recur.health()'))
{
	is(metric('pg_recur_health_ok', qq{check="$check"}), $check eq 'queue_lag' ? 0 : 1, $check);
}
is(int(metric('pg_recur_health_value', 'check="queue_lag"') / 3600), 1, 'a lag is in seconds');
is_deeply([ map { metric('pg_recur_schedules_count', qq{verdict="$_"}) } qw(ok failing late) ],
	[ 2, 1, 0 ], 'schedules by verdict');
is_deeply([ map { metric("pg_recur_jobs_$_") } qw(running due failed_recently) ], [ 1, 2, 1 ], 'jobs');

done_testing();
