# HTTP jobs in the TAP tests. They go to http_mock.py, which says how a payload chooses its answers.
#
#     my ($node, $mock) = start_http_node('main');    # with the server "api", which role app may use
#     my $id = http_job($node, 'api/x', [ { status => 500 }, { status => 200 } ], "retry_delay => '0'");
#     is(outcome($node, $id), 'succeeded 38000');
#     is(($mock->requests)[-1]{line}, 'POST /hooks/x HTTP/1.1');
package RecurHttp;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use File::Basename qw(dirname);
use File::Spec;
use IPC::Open2;
use JSON::PP;
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

our @EXPORT = qw(start_mock start_http_node add_http add_server http_job http_call literal);

my $MOCK = File::Spec->rel2abs(dirname(__FILE__) . '/http_mock.py');
my $JSON = JSON::PP->new->canonical->ascii;

# Takes NAME=PEM for each port with TLS.
sub start_mock
{
	my (@certificates) = @_;
	my $log = PostgreSQL::Test::Utils::tempdir() . '/requests';
	open2(my $from, my $to, '/usr/bin/python3', '-B', $MOCK, '--log', $log, @certificates);
	return bless { ports => decode_json(scalar <$from>), from => $from, to => $to, log => $log };
}

# Options as for start_node, and mock for one that is running already.
sub start_http_node
{
	my ($name, %options) = @_;
	plan skip_all => 'pg_recur was built without libcurl' unless library_is_installed('pg_recur_http');
	my $mock = $options{mock} // start_mock();
	my $node = start_node($name, %options, extension => 0);
	sql($node, 'CREATE ROLE app LOGIN');
	add_http($node, $mock);
	return $node, $mock;
}

# Options: db (postgres).
sub add_http
{
	my ($node, $mock, %options) = @_;
	sql($node, 'CREATE EXTENSION pg_recur_http CASCADE; GRANT USAGE ON SCHEMA recur TO app', %options);
	add_server($node, 'api', "url '@{[ $mock->url ]}/hooks'", %options);
	return;
}

sub add_server
{
	my ($node, $name, $server_options, %options) = @_;
	return sql(
		$node, qq{
		CREATE SERVER $name FOREIGN DATA WRAPPER recur_http OPTIONS ($server_options);
		GRANT USAGE ON FOREIGN SERVER $name TO app}, %options);
}

sub literal { return "'" . ($_[0] =~ s/'/''/gr) . "'" }

# The statement that enqueues a job for "http:$queue", with one answer or a list of them.
sub http_call
{
	my ($queue, $answers, @arguments) = @_;
	my $payload = $JSON->encode({ answers => ref $answers eq 'ARRAY' ? $answers : [ $answers // {} ] });
	return 'SELECT recur.enqueue('
	  . join(', ', 'queue => ' . literal("http:$queue"), 'payload => ' . literal($payload), @arguments) . ')';
}

# Enqueues it as app, and returns its id.
sub http_job
{
	my ($node, @job) = @_;
	return sql_as($node, 'app', http_call(@job));
}

sub url
{
	my ($self, $listener) = @_;
	$listener //= 'main';
	return ($listener =~ /^(main|other|closed)$/ ? 'http' : 'https') . "://127.0.0.1:$self->{ports}{$listener}";
}

# All that it has got, each with listener, line, headers, body and answer.
sub requests { return map { decode_json($_) } grep { /\n$/ } split /^/, slurp_file($_[0]{log}) }

sub last_request { return ($_[0]->requests)[-1] }

sub ask
{
	my ($self, $line) = @_;
	print { $self->{to} } "$line\n";
	return decode_json(scalar readline $self->{from});
}

sub count   { return $_[0]->ask('count')->{ $_[1] } }
sub release { return $_[0]->ask('release') }

sub wait_for_hanging
{
	my ($self, $count, $name) = @_;
	poll(sub { $self->count('hanging') == $count }) or die "not $count requests hang, but ", $self->count('hanging');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	pass($name) if defined $name;
	return;
}

1;
