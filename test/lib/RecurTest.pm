# The helpers of the TAP tests. A node is a plain PostgreSQL::Test::Cluster.
#
#     use RecurTest;
#     my $node = start_node('main', conf => 'recur.max_executors = 1');
#     my $id = enqueue($node, 'SELECT 1/0', 'max_attempts => 1');
#     is(outcome($node, $id), 'failed 22012');
#     wait_until($node, 'SELECT count(*) = 1 FROM recur.job_errors', 'the error is kept');
package RecurTest;

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

our @EXPORT = qw(
  new_node start_node library_is_installed
  sql sql_as error_as open_session add_roles
  enqueue enqueue_as outcome outcome_of run_once run_as
  poll wait_until wait_for_value wait_for_log log_position worker_pids wait_for_worker
  $GATE close_gate wait_at_gate);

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

# Whether the server has another extension's library, such as pg_cron.
sub library_is_installed
{
	my ($name) = @_;
	my ($directory) = run_command([ 'pg_config', '--pkglibdir' ]);
	return -e "$directory/$name.so";
}

# What psql prints for the statements. An error ends the file. Options: db (postgres), user.
sub sql
{
	my ($node, $statements, %options) = @_;
	return $node->safe_psql($options{db} // 'postgres',
		$statements, extra_params => [ $options{user} ? ('--username', $options{user}) : () ]);
}

sub sql_as
{
	my ($node, $role, $statements, %options) = @_;
	return sql($node, $statements, %options, user => $role);
}

# What the statements print on stderr. A $role of undef is the superuser. Options: db (postgres).
sub error_as
{
	my ($node, $role, $statements, %options) = @_;
	my (undef, undef, $messages) =
	  $node->psql($options{db} // 'postgres', $statements, extra_params => [ $role ? ('--username', $role) : () ]);
	return $messages;
}

# Roles that can log in and have the one grant they need.
sub add_roles
{
	my ($node, @roles) = @_;
	sql($node, join '', map { "CREATE ROLE $_ LOGIN; GRANT USAGE ON SCHEMA recur TO $_;" } @roles);
	return;
}

sub enqueue_statement
{
	my ($command, @arguments) = @_;
	unshift @arguments, "\$command\$$command\$command\$" if defined $command;
	return 'SELECT recur.enqueue(' . join(', ', @arguments) . ')';
}

# Enqueues a command, or undef for none, with more arguments as SQL. Returns the job's id.
sub enqueue
{
	my ($node, @job) = @_;
	return sql($node, enqueue_statement(@job));
}

# The same as a role, for a job that gets one attempt.
sub enqueue_as
{
	my ($node, $role, @job) = @_;
	return sql_as($node, $role, enqueue_statement(@job, 'max_attempts => 1'));
}

sub when_finished
{
	my ($node, $id, $expression, %options) = @_;
	wait_until($node, "SELECT finished_at IS NOT NULL FROM recur.jobs WHERE id = $id", %options);
	return sql($node, "SELECT $expression FROM recur.jobs WHERE id = $id", %options);
}

# Waits until a job has finished. Returns its state and the SQLSTATE of each failed attempt.
# Options: db (postgres).
sub outcome
{
	my ($node, $id, %options) = @_;
	my $codes = q{SELECT string_agg(sqlstate, ' ' ORDER BY attempt) FROM recur.job_errors WHERE job_id = id};
	return when_finished($node, $id, "concat_ws(' ', state, ($codes))", %options);
}

# The same with the words of its last error: "failed: division by zero".
sub outcome_of
{
	my ($node, $id, %options) = @_;
	return when_finished($node, $id, q{concat_ws(': ', state, last_error)}, %options);
}

# The outcome of a job that gets one attempt.
sub run_once
{
	my ($node, @job) = @_;
	return outcome($node, enqueue($node, @job, 'max_attempts => 1'));
}

# The outcome_of a role's job that gets one attempt.
sub run_as
{
	my ($node, $role, @job) = @_;
	return outcome_of($node, enqueue_as($node, $role, @job));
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

# Waits until a query gives $expected. A lost or refused connection counts as "not yet", so this
# outlasts a restart. With a $name the wait is reported as a test. An SQL error or a timeout ends
# the file.
# Options: db (postgres), timeout in seconds.
sub wait_for_value
{
	my ($node, $query, $expected, @rest) = @_;
	my $name = @rest % 2 ? shift @rest : undef;
	my %options = @rest;
	my $what = $name // 'a query';
	my ($got, $error);
	poll(
		sub {
			$node->psql($options{db} // 'postgres', $query, stdout => \$got, stderr => \$error);
			# A standby may cancel any query that is in the way of its replay.
			give_up($node, "an error while waiting for $what", "query: $query\n$error")
			  if $error =~ /^psql:\S* ERROR:  (?!canceling statement due to conflict with recovery)/m;
			return $error !~ /^psql:.*(ERROR|FATAL|error):/m && $got eq $expected;
		},
		$options{timeout})
	  or give_up($node, "timed out waiting for $what", "query: $query\nexpected: $expected\ngot: $got\n$error");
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
		}) // give_up($node, 'timed out waiting for a log line', "pattern: $pattern");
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
	  // give_up($node, 'timed out waiting for a worker', "kind: $kind");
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

# A statement that waits until the session from close_gate has quit.
our $GATE = 'SELECT pg_advisory_xact_lock_shared(1)';

sub close_gate
{
	my ($node) = @_;
	my $session = open_session($node);
	$session->query_safe('SELECT pg_advisory_lock(1)');
	return $session;
}

# Waits until $count jobs (default: one) stand at the gate.
sub wait_at_gate
{
	my ($node, $count) = @_;
	return wait_for_value($node, q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted},
		$count // 1);
}

sub give_up
{
	my ($node, $reason, $details) = @_;
	my @log = split /^/, slurp_file($node->logfile);
	splice @log, 0, -15 if @log > 15;
	diag(Carp::shortmess($reason), "$details\nthe server's log ends:\n", @log);
	croak $reason;
}

1;
