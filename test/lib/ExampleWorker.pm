# Runs docs/examples/worker.py, unchanged, on the queue "receipts".
#
# Its work is an INSERT into receipts. A trigger there holds an order listed in gated_orders
# mid-job, after the INSERT, for as long as the session from close_gate lasts.
package ExampleWorker;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use POSIX qw(WNOHANG);
use PostgreSQL::Test::Utils;
use RecurTest;

our @EXPORT = qw(create_shop held_at_gate start_worker start_pgbouncer);

my %children;

END { local $?; kill 'KILL', keys %children; }

# receipts has no key, so that a doubled effect shows and is not refused.
sub create_shop
{
	my ($node) = @_;
	$node->safe_psql(
		'postgres', q{
		CREATE ROLE shop LOGIN;
		GRANT USAGE ON SCHEMA recur TO shop;
		GRANT CREATE ON SCHEMA public TO shop;
		SET ROLE shop;
		CREATE TABLE receipts (order_id integer CHECK (order_id > 0));
		CREATE TABLE gated_orders (order_id integer PRIMARY KEY);
		CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			PERFORM pg_advisory_xact_lock_shared(1) FROM gated_orders WHERE order_id = NEW.order_id;
			RETURN NULL;
		END $$;
		CREATE TRIGGER gate AFTER INSERT ON receipts FOR EACH ROW EXECUTE FUNCTION wait_at_gate();
		CREATE FUNCTION place_order(id integer, max_attempts integer = 3) RETURNS bigint
			RETURN recur.enqueue(queue => 'receipts', payload => jsonb_build_object('order_id', id),
				max_attempts => max_attempts, retry_delay => '0');});
	return;
}

# Waits until $count workers are held, and returns their names.
sub held_at_gate
{
	my ($node, $count) = @_;
	my $held = q{FROM pg_stat_activity WHERE wait_event = 'advisory'};
	wait_until($node, "SELECT count(*) >= $count $held");
	return split /\n/, $node->safe_psql('postgres', "SELECT application_name $held");
}

sub spawn
{
	my ($name, @command) = @_;
	my $log = "$PostgreSQL::Test::Utils::log_path/$name.log";
	append_to_file($log, '');
	my $pid = fork // die "cannot fork: $!";
	if ($pid == 0)
	{
		open(STDERR, '>>', $log) && open(STDOUT, '>>', $log) && exec @command;
		POSIX::_exit(127);
	}
	$children{$pid} = 1;
	return bless { pid => $pid, log => $log };
}

# $name becomes its application_name and names its log, so no two tests may share one.
sub start_worker
{
	my ($name, $dsn, @options) = @_;
	local @ENV{qw(PGAPPNAME PGUSER)} = ($name, 'shop');
	my $file = ($ENV{RECUR_SOURCE_DIR} // '.') . '/docs/examples/worker.py';
	return spawn($name, '/usr/bin/python3', $file, 'receipts', '--dsn', $dsn, @options);
}

# A PgBouncer in transaction mode on a private Unix socket. Returns it and its connection string.
sub start_pgbouncer
{
	my ($node, $pool_size) = @_;
	my $dir = PostgreSQL::Test::Utils::tempdir_short();
	my ($host, $port) = ($node->host, $node->port);
	append_to_file(
		"$dir/pgbouncer.ini", qq{[databases]
postgres = host=$host port=$port user=shop
[pgbouncer]
unix_socket_dir = $dir
listen_port = $port
auth_type = any
pool_mode = transaction
default_pool_size = $pool_size
server_round_robin = 1
});
	my $pgbouncer = spawn('pgbouncer_' . $node->name, 'pgbouncer', "$dir/pgbouncer.ini");
	poll(sub { -S "$dir/.s.PGSQL.$port" }) or die "PgBouncer did not start:\n", $pgbouncer->output;
	return $pgbouncer, "host=$dir port=$port dbname=postgres";
}

sub output { return slurp_file($_[0]{log}) }

sub signal
{
	my ($self, $signal) = @_;
	kill $signal, $self->{pid} or die "cannot send SIG$signal: $!";
	return;
}

sub wait_for_output
{
	my ($self, $pattern) = @_;
	return poll(sub { $self->output =~ $pattern }) // die "no $pattern in:\n", $self->output;
}

# Sends a signal, waits for the exit and returns the wait status.
sub stop
{
	my ($self, $signal) = @_;
	$self->signal($signal // 'TERM');
	poll(sub { waitpid($self->{pid}, WNOHANG) > 0 }) or die "it did not exit:\n", $self->output;
	delete $children{ $self->{pid} };
	return $?;
}

1;
