# Servers with pg_recur for the TAP tests. A node is a plain PostgreSQL::Test::Cluster.
#
#     use RecurTest;
#     my $node = start_node('main', conf => 'recur.max_executors = 1');
#     $node->safe_psql('postgres', q{SELECT recur.enqueue('SELECT 1')});
#     wait_until($node, q{SELECT state = 'succeeded' FROM recur.jobs}, 'the job runs');
package RecurTest;

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

our @EXPORT = qw(new_node start_node wait_until wait_for_value wait_for_log log_position
  poll worker_pids wait_for_worker open_session);

# A node that is configured but not started. Options:
#   conf          lines for postgresql.conf, as text or an array
#   preload       0 leaves shared_preload_libraries empty; text replaces 'pg_recur'
#   init          arguments for init, such as {allows_streaming => 1, extra => ['-E', 'LATIN1']}
#   install_path  another installation: the folder above its bin
sub new_node
{
	my ($name, %options) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name, install_path => $options{install_path});
	my %init = ref $options{init} eq 'ARRAY' ? @{ $options{init} } : %{ $options{init} // {} };

	if ($options{install_path}) { $node->init(force_initdb => 1, %init) }
	elsif ($init{extra})        { $node->init(%init) }
	else                        { init_from_template($node, %init) }

	my $preload = $options{preload} // 1;
	$preload = $preload eq '1' ? 'pg_recur' : $preload || '';
	$node->append_conf(
		'postgresql.conf',
		join("\n",
			"shared_preload_libraries = '$preload'",
			"restart_after_crash = on",
			"log_statement = none",
			"max_connections = 50",
			"shared_buffers = 32MB",
			"timezone = 'UTC'",
			ref $options{conf} ? @{ $options{conf} } : $options{conf} // ()));
	return $node;
}

# A running node with the extension in database postgres. Options as for new_node, and:
#   extension     0 does not create the extension
sub start_node
{
	my ($name, %options) = @_;
	my $node = new_node($name, %options);
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION pg_recur') if $options{extension} // 1;
	return $node;
}

# Copying is ten times quicker than initdb. PostgreSQL's own modules do it only from 17 on.
sub init_from_template
{
	my ($node, %init) = @_;
	my $run = \&PostgreSQL::Test::Utils::system_or_bail;
	no warnings 'redefine';
	local *PostgreSQL::Test::Utils::system_or_bail = sub {
		return $run->(@_) unless $_[0] eq 'initdb' && $ENV{INITDB_TEMPLATE};
		return $run->('cp', '-a', $ENV{INITDB_TEMPLATE}, $node->data_dir);
	};
	$node->init(%init);
	return;
}

# Calls $check until it returns something true, and returns that, or nothing after the timeout.
sub poll
{
	my ($check, $timeout) = @_;
	my $deadline = time + ($timeout // $PostgreSQL::Test::Utils::timeout_default);
	my $pause = 0.01;
	while (1)
	{
		my $result = $check->();
		return $result if $result;
		return if time > $deadline;
		sleep $pause;
		$pause *= 1.5 if $pause < 0.15;
	}
}

# Waits until a query gives $expected. An error counts as "not yet", so this outlasts a restart.
# With a $name the wait is reported as a test. A timeout ends the file.
# Options: db (postgres), timeout in seconds.
sub wait_for_value
{
	my ($node, $query, $expected, @rest) = @_;
	my $name = @rest % 2 ? shift @rest : undef;
	my %options = @rest;
	my ($got, $error);
	poll(
		sub {
			$node->psql($options{db} // 'postgres', $query, stdout => \$got, stderr => \$error);
			return $got eq $expected;
		},
		$options{timeout})
	  or give_up($node, $name // 'a query', "query: $query\nexpected: $expected\ngot: $got\n$error");
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	pass($name) if defined $name;
	return 1;
}

# wait_until($node, $query [, $name] [, db => ..., timeout => ...]): waits until a query gives true.
sub wait_until
{
	my ($node, $query, @rest) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_for_value($node, $query, 't', @rest);
}

# Where the server's log ends now, for wait_for_log.
sub log_position
{
	my ($node) = @_;
	return (-s $node->logfile) || 0;
}

# Waits until the log after $position (default: all of it) matches, and returns that part of it.
sub wait_for_log
{
	my ($node, $pattern, $position) = @_;
	return poll(
		sub {
			my $log = slurp_file($node->logfile, $position // 0);
			return $log =~ $pattern ? $log : undef;
		}) // give_up($node, 'a log line', "pattern: $pattern");
}

# The ids of the workers of a kind (launcher, scheduler or executor), in all databases or in one.
sub worker_pids
{
	my ($node, $kind, $database) = @_;
	$kind =~ s/^pg_recur //;
	croak "there is no worker of kind \"$kind\"" unless $kind =~ /^(launcher|scheduler|executor)$/;
	my @pids = split /\n/, $node->safe_psql(
		'postgres', qq{
		SELECT pid FROM pg_stat_activity
		WHERE backend_type = 'pg_recur $kind' AND (:'database' = '' OR datname = :'database')
		ORDER BY backend_start},
		extra_params => [ '--set', 'database=' . ($database // '') ]);
	return @pids;
}

# Waits until there is a worker of a kind, and returns the id of the oldest.
sub wait_for_worker
{
	my ($node, $kind, $database) = @_;
	return poll(sub { (worker_pids($node, $kind, $database))[0] })
	  // give_up($node, "a worker", "kind: $kind");
}

# A psql that stays connected: ->query_safe($sql), ->query($sql) where an error is expected (it is
# in ->{stderr}), ->query_until(qr/sent/, "\\echo sent\n$sql;\n") where it will block, and ->quit.
# Options: db (postgres), user.
sub open_session
{
	my ($node, %options) = @_;
	local $ENV{PGUSER} = $options{user} // $ENV{PGUSER} // '';
	my $session = $node->background_psql($options{db} // 'postgres', on_error_stop => 0);
	$session->set_query_timer_restart;
	return $session;
}

sub give_up
{
	my ($node, $what, $details) = @_;
	my @log = split /^/, slurp_file($node->logfile);
	splice @log, 0, -15 if @log > 15;
	diag(Carp::shortmess("timed out waiting for $what"), "$details\nthe server's log ends:\n", @log);
	croak "timed out waiting for $what";
}

1;
