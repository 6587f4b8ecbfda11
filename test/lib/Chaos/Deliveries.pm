# HTTP jobs, to a service that is slow, fails, resets and hangs. Each is delivered at least once,
# always with the same key, and none succeeds without a 2xx.
package Chaos::Deliveries;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

use JSON::PP;
use RecurHttp;
use RecurTest;
use Test::More;

# The service counts a job's requests by their key, so the 2xx comes only after all before it.
my $SUCCESS = { act => 'delay', seconds => 0.05 };
my @ANSWERS = map { [ @$_, $SUCCESS ] } [], [ { status => 500 }, { status => 429 } ], [ { act => 'reset' } ], [ { act => 'hang' } ];

sub is_built { return library_is_installed('pg_recur_http') }

sub create
{
	my ($self) = @_;
	$self->{mock} = start_mock();
	return $self->query(
		qq{
		CREATE EXTENSION pg_recur_http;
		CREATE SERVER service FOREIGN DATA WRAPPER recur_http OPTIONS (url '@{[ $self->{mock}->url ]}')});
}

sub feed
{
	my ($self) = @_;
	return join '', map {
		my $payload = literal(encode_json({ number => ++$self->{jobs}, answers => $_ }));
		"SELECT recur.enqueue(queue => 'http:service', payload => $payload, max_attempts => 10000, retry_delay => '0', timeout => '0.5 s');"
	} @ANSWERS;
}

sub faults
{
	my ($self) = @_;
	return map {
		my $strike = "SELECT $_(pid) FROM pg_stat_activity WHERE backend_type = 'pg_recur http'";
		("$_ of the HTTP worker" => sub { poll(sub { $self->query($strike) eq 't' }) or die 'found no HTTP worker' })
	} qw(pg_terminate_backend pg_cancel_backend);
}

sub check
{
	my ($self) = @_;
	my (%keys, %accepted);
	for my $request ($self->{mock}->requests)
	{
		my $number = decode_json($request->{body})->{number};
		$keys{$number}{ $request->{headers}{'idempotency-key'} } = 1;
		$accepted{$number} = 1 if ($request->{answer}{act} // '') eq $SUCCESS->{act};
	}
	my %succeeded = split /[|\n]/,
	  $self->query(q{SELECT payload ->> 'number', delivery_key FROM recur.jobs WHERE queue = 'http:service' AND state = 'succeeded'});
	is(scalar keys %succeeded, $self->{jobs}, 'HTTP: every job has succeeded');
	is_deeply({ map { $_ => join ' ', keys %{ $keys{$_} } } keys %keys }, \%succeeded, 'HTTP: each was sent, always with its one key');
	is(join(' ', grep { !$accepted{$_} } keys %succeeded), '', 'HTTP: none has succeeded without a 2xx');
	return;
}

1;
