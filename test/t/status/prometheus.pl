# docs/examples/prometheus*.yaml, served by the real exporters to a monitoring role.
#
# Packages: prometheus-postgres-exporter prometheus-sql-exporter prometheus
# Versions: one
use strict;
use warnings FATAL => 'all';

use File::Spec;
use HTTP::Tiny;
use IPC::Run;
use JSON::PP;
use List::Util qw(first);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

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
sql($node, q{
	UPDATE recur.jobs SET started_at = finished_at - interval '4 seconds' WHERE schedule_name = 'a';
	SELECT recur.schedule('say "new"', '0 0 1 1 *', 'SELECT 1'), recur.pause('say "new"')});

my $examples = ($ENV{RECUR_SOURCE_DIR} // '.') . '/docs/examples';
my $client = HTTP::Tiny->new(proxy => undef, http_proxy => undef);
my $exporter;
END { local $? = $?; $exporter->kill_kill if $exporter }

sub find_program { return first { -x } map { "$_/$_[0]" } File::Spec->path }

# What an exporter serves once it has run its last query. Nothing if it is not installed.
sub scrape
{
	my ($name, @arguments) = @_;
	my $program = find_program($name) // return;
	my $address = '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
	$exporter = IPC::Run::start([ $program, "--web.listen-address=$address", @arguments ],
		init => sub { delete @ENV{ grep { /^PG/ } keys %ENV } });
	my $page = poll(
		sub {
			my $response = $client->get("http://$address/metrics");
			return $response->{success} && $response->{content} =~ /pg_recur_jobs/ && $response->{content};
		},
		60) // die "$name does not answer";
	$exporter->kill_kill;
	undef $exporter;
	return $page;
}

# Has promtool evaluate the example's rules over these series, held for an hour, and count the alerts of each name.
sub check_alerts
{
	my ($name, $page, %expected) = @_;
  SKIP:
	{
		my $promtool = find_program('promtool') // skip 'promtool is not installed', 1;
		my @series = map { /^(\w*pg_recur.*) (\d+)$/ ? { series => $1, values => "$2+0x60" } : () } split /\n/, $page;
		my @samples = map { { labels => qq{{alertname="$_"}}, value => $expected{$_} } } sort keys %expected;
		my $query = { expr => 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time => '30m', exp_samples => \@samples };
		my $file = PostgreSQL::Test::Utils::tempdir() . '/alerts.json';
		append_to_file($file, encode_json({
			rule_files => [ File::Spec->rel2abs("$examples/prometheus-rules.yaml") ],
			tests => [ { interval => '1m', input_series => \@series, promql_expr_test => [$query] } ] }));
		my $output;
		ok(IPC::Run::run([ $promtool, qw(test rules), $file ], '>&', \$output), "$name: the alerts") or diag $output;
	}
	return;
}

# $series gives the pattern of a query's column, up to the labels.
sub check_metrics
{
	my ($page, $exporter_name, $series) = @_;
	my $metric = sub {
		my ($query, $column, $label) = @_;
		my $start = $series->("pg_recur_$query", $column);
		$label //= 'datname="postgres"';
		return $page =~ /^$start\{.*\Q$label\E.*\} (\S+)$/m ? $1 : 'absent';
	};
	my @checks = split /\n/, sql($node, 'SELECT name FROM recur.health()');
	is_deeply([ grep { $metric->('health', 'ok', qq{check="$_"}) ne '1' } @checks ],
		[qw(queue_lag open_failures)], "$exporter_name: every check");
	is(int($metric->('health', 'value', 'check="queue_lag"') / 3600), 1, "$exporter_name: a lag is in seconds");
	is_deeply([ map { $metric->('schedules', 'count', qq{verdict="$_"}) } qw(ok failing late finished) ],
		[ 2, 1, 0, 0 ], "$exporter_name: schedules by verdict");
	is_deeply([ map { $metric->('jobs', $_) } qw(running due failed_recently) ], [ 1, 2, 1 ], "$exporter_name: jobs");

	my @columns = qw(ok failures_in_a_row open_failures running_seconds median_duration_seconds p95_duration_seconds);
	my %expected = (a => '1 0 0 0 4 4', c => '0 1 1 0 NaN NaN', 'say \"new\"' => '1 0 0 0 NaN NaN');
	for my $name (sort keys %expected)
	{
		is(join(' ', map { $metric->('schedule', $_, qq{schedule="$name"}) } @columns),
			$expected{$name}, "$exporter_name: schedule $name");
	}
	cmp_ok(abs(time - $metric->('schedule', 'last_success_timestamp_seconds', 'schedule="a"')),
		'<', 600, "$exporter_name: the last success");
	cmp_ok($metric->('schedule', 'next_fire_timestamp_seconds', 'schedule="a"'),
		'==', 3786912000, "$exporter_name: the next run");
	check_alerts($exporter_name, $page, RecurOpenFailures => 1, RecurCheckFails => 1, RecurScheduleNotOk => 1);
	return;
}

SKIP:
{
	local $ENV{DATA_SOURCE_NAME} = $node->connstr('postgres') . ' user=exporter sslmode=disable';
	my $page = scrape('prometheus-postgres-exporter', "--extend.query-path=$examples/prometheus.yaml",
		'--disable-default-metrics', '--disable-settings-metrics')
	  // skip 'prometheus-postgres-exporter is not installed', 1;
	like($page, qr/^pg_exporter_last_scrape_error 0$/m, 'every query runs');
	check_metrics($page, 'postgres_exporter', sub { "$_[0]_$_[1]" });
}

SKIP:
{
	my $file = $node->basedir . '/sql_exporter.yaml';
	my $url = sprintf 'postgres:///postgres?host=%s&port=%d&user=exporter&sslmode=disable', $node->host, $node->port;
	my $queries = slurp_file("$examples/prometheus-sql-exporter.yaml");
	$queries =~ s{postgres://\S+}{$url} == 1 or die 'the example has no connection';
	append_to_file($file, $queries);
	my $page = scrape('prometheus-sql-exporter', "--config.file=$file") // skip 'prometheus-sql-exporter is not installed', 1;
	check_metrics($page, 'sql_exporter', sub { qq{sql_$_[0](?=.*col="$_[1]")} });
}

check_alerts('no exporter', '', RecurExporterSilent => 1);

done_testing();
