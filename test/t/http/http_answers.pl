# What each kind of answer, or none, does to an HTTP job.
#
# Packages: python3 openssl
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurHttp;
use RecurTest;
use Test::More;

my $dir = PostgreSQL::Test::Utils::tempdir();
# A PostgreSQL from conda-forge brings an openssl of its own, whose configuration may be out of reach.
my $OPENSSL = -x '/usr/bin/openssl' ? '/usr/bin/openssl' : 'openssl';
my @key = qw(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes);

sub certificate
{
	my ($name, $address, $days) = @_;
	append_to_file("$dir/$name.ext", "subjectAltName = IP:$address\n");
	system_or_bail($OPENSSL, 'req', @key, -subj => "/CN=$name", -keyout => "$dir/$name.pem", -out => "$dir/$name.csr");
	# Unlike x509, this takes dates in every version of OpenSSL.
	system_or_bail($OPENSSL, 'ca', '-batch', '-notext', '-create_serial',
		-config => "$dir/ca.conf", -cert => "$dir/ca.crt", -keyfile => "$dir/ca.key", -extfile => "$dir/$name.ext",
		-startdate => '20200101000000Z', @$days, -in => "$dir/$name.csr", -out => "$dir/$name.crt");
	append_to_file("$dir/$name.pem", slurp_file("$dir/$name.crt"));
	return "$name=$dir/$name.pem";
}

append_to_file("$dir/index", '');
append_to_file("$dir/ca.conf", join "\n", '[ca]', 'default_ca = own', '[own]', "database = $dir/index",
	"new_certs_dir = $dir", "serial = $dir/serial", 'default_md = sha256', 'policy = any', '[any]', "commonName = supplied\n");
system_or_bail($OPENSSL, 'req', '-x509', @key, -subj => '/CN=authority', -keyout => "$dir/ca.key", -out => "$dir/ca.crt");

my ($node, $mock) = start_http_node(
	'main',
	mock => start_mock(
		certificate(good => '127.0.0.1', [ -days => 2 ]),
		certificate(expired => '127.0.0.1', [ -enddate => '20210101000000Z' ]),
		certificate(misnamed => '127.0.0.2', [ -days => 2 ])));

my @TWICE = ('max_attempts => 2', "retry_delay => '0'");

# Runs a job for each answer, all at once, and returns $expression for each when all have ended.
sub results
{
	my ($expression, $arguments, @answers) = @_;
	my $ids = join ',', split /\n/, sql_as($node, 'app', join ';', map { http_call('api', $_, @$arguments) } @answers);
	wait_until($node, "SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs WHERE id IN ($ids)");
	return [ split /\n/, sql($node, "SELECT $expression FROM recur.jobs WHERE id IN ($ids) ORDER BY id") ];
}

sub by_status { return results('state, attempt, coalesce(last_error, output ->> $$status$$)', \@TWICE, map { { status => $_ } } @_) }

my @statuses = (200, 201, 202, 204, 299);
is_deeply(by_status(@statuses), [ map { "succeeded|1|$_" } @statuses ], 'a 2xx succeeds');
@statuses = (408, 425, 429, 500, 501, 502, 503, 504, 599);
is_deeply(by_status(@statuses), [ map { "failed|2|HTTP $_" } @statuses ], 'these are retried');
@statuses = (300, 304, 400, 401, 403, 404, 409, 410, 422, 499, 600);
is_deeply(by_status(@statuses), [ map { "failed|1|HTTP $_" } @statuses ], 'any other fails for good');

@statuses = (301, 302, 303, 307, 308);
is_deeply(
	results('state, attempt', \@TWICE, map { { status => $_, headers => { Location => $mock->url('other') } } } @statuses),
	[ ('failed|1') x @statuses ], 'so does a redirect');
is(scalar(grep { $_->{listener} ne 'main' } $mock->requests), 0, 'which is not followed');

is(outcome($node, http_job($node, 'api', [ { status => 503 }, {} ], @TWICE)), 'succeeded 38000', 'a retry may succeed');
is_deeply(
	results('left(last_error, 24), length(last_error)', [], { status => 400, body => "no such\nuser", times => 1000 }),
	['HTTP 400: no such userno|1010'], 'the error has the start of the body, on one line');

# The least and the most seconds until the retry, which would otherwise come after 5.
for my $case (
	[ 'seconds', 120, 120, headers => { 'Retry-After' => 120 } ],
	[ 'any spelling', 30, 30, headers => { 'retry-after' => '  30 ' } ],
	[ 'a date', 590, 601, act => 'name_a_date', seconds => 600 ],
	[ 'a day', 3600, 3600, headers => { 'Retry-After' => 86400 } ],
	[ 'an endless number', 3600, 3600, headers => { 'Retry-After' => '9' x 400 } ],
	[ 'a far date', 3600, 3600, act => 'name_a_date', seconds => 1e9 ],
	[ 'less than the back-off', 5, 5, headers => { 'Retry-After' => 1 } ],
	[ 'a past date', 5, 5, act => 'name_a_date', seconds => -600 ],
	[ 'nonsense', 5, 5, headers => { 'Retry-After' => 'soon' } ])
{
	my ($name, $least, $most, %answer) = @$case;
	my $id = http_job($node, 'api', [ { status => 429, %answer }, { act => 'hang' } ], "retry_delay => '5 seconds'");
	wait_until(
		$node, qq{
		SELECT round(extract(epoch FROM run_at - failed_at)) BETWEEN $least AND $most
		FROM recur.jobs JOIN recur.job_errors ON job_id = id WHERE id = $id}, "Retry-After with $name");
	sql($node, "SELECT recur.cancel($id)");
}

add_server($node, 'closed', "url '@{[ $mock->url('closed') ]}'");
is(outcome($node, http_job($node, 'closed', {}, @TWICE)), 'failed 08006 08006', 'a refused connection is retried');
my $codes = q{state, (SELECT string_agg(sqlstate, ' ') FROM recur.job_errors WHERE job_id = id)};
is_deeply(
	results($codes, \@TWICE, map { { act => $_ } } qw(reset break_off flood_headers)),
	[ ('failed|08006 08006') x 3 ], 'so is a reset, half an answer, and endless headers');
results('state', [], {});
my $sent = $mock->count('requests');
is_deeply([ @{ results($codes, ['max_attempts => 1'], { act => 'reset' }) }, $mock->count('requests') - $sent ],
	[ 'failed|08006', 1 ], 'a job with one attempt is sent once, also when a connection was left open');
is_deeply(results('last_error, attempt', \@TWICE, { act => 'break_off', status => 404 }),
	['HTTP 404|1'], 'but half a refusal is a refusal');
is_deeply(
	results("$codes, last_error ~ 'reached its timeout'", [ @TWICE, "timeout => '300 ms'" ], { act => 'hang' }, { act => 'trickle' }),
	[ ('failed|57014 57014|t') x 2 ], 'the timeout ends silence, and an answer that trickles');

is_deeply(
	results('output', [], { body => '{"a": [1, "\u00e9"]}' }, { body => '42' }, { body => 'fine' }, { status => 204 },
		{ body => '{"a": 1' }, { body => '"\u0000"' }, { hex => '61ff00c3a9c3' }, { act => 'compress', body => '[true]' }),
	[ map { qq({"body": $_->[0], "status": $_->[1]}) } map { ref ? $_ : [ $_, 200 ] }
		  qq({"a": [1, "\xc3\xa9"]}), 42, '"fine"', [ '""', 204 ], '"{\"a\": 1"', '"\"\\\\u0000\""', qq("a??\xc3\xa9?"), '[true]' ],
	'the output has JSON as JSON, and anything else as text');

my $shape = q{state, jsonb_typeof(output['body']), octet_length(output ->> 'body'), output['truncated']};
is_deeply(
	results($shape, [], { body => 'x', times => 65536 }, { body => '1', times => 65537 }, { act => 'flood' },
		{ act => 'compress', body => 'x' x 100, times => 500_000 }, { hex => 'e282ac', times => 30000 },
		{ headers => { 'Content-Encoding' => 'gzip' }, body => 'not gzip' }),
	[ 'succeeded|string|65536|', ('succeeded|string|65536|true') x 4, 'succeeded|string|0|true' ],
	'a long, endless or compressed body is cut');
is_deeply(
	results(q{state, jsonb_typeof(output['body'])}, [], { body => '[' . join(',', ('1e131071') x 50) . ']' },
		{ body => '[' x 9000 . ']' x 9000 }, { body => '[', times => 60000 }, { body => '1e999999999' }),
	[ ('succeeded|string') x 4 ], 'JSON that would be too long or too deep to print is kept as text');

is_deeply(
	results('octet_length(output::text) < 1024 * 1024', [], { hex => '01', times => 70000 },
		{ body => '[' . join(',', ('1e30') x 13000) . ']' }, { body => '[' . join(',', ('0') x 32000) . ']' }),
	[ ('t') x 3 ], 'no output prints as more than any JSON of ours may');

add_server($node, $_, "url '@{[ $mock->url($_) ]}', ca_file '$dir/ca.crt'") for qw(good expired misnamed);
add_server($node, 'unknown', "url '@{[ $mock->url('good') ]}'");
is(outcome_of($node, http_job($node, 'good')), 'succeeded', 'TLS with a good certificate');
$sent = $mock->count('requests');
like(outcome_of($node, http_job($node, $_->[0], {}, 'max_attempts => 1')), $_->[1], "an $_->[0] certificate fails")
  for [ expired => qr/^failed: .*expired/ ], [ unknown => qr/^failed: .*issuer/ ];
like(outcome_of($node, http_job($node, 'misnamed', {}, 'max_attempts => 1')), qr/^failed: .*subject name/, 'as does a wrong name');
is($mock->count('requests'), $sent, 'and nothing is sent');

for my $case ([ LATIN1 => "\xc3\xa9??" ], [ SQL_ASCII => "\xc3\xa9\xe2\x82\xac?" ])
{
	my ($encoding, $kept) = @$case;
	my %db = (db => lc $encoding);
	sql($node, "CREATE DATABASE $db{db} ENCODING $encoding TEMPLATE template0");
	add_http($node, $mock, %db);
	my $id = sql(
		$node, qq{
		SET client_encoding = UTF8;
		SELECT recur.enqueue(queue => 'http:api/\xc3\xa9', payload => '{"name": "\xc3\xa9", "answers": [{"hex": "c3a9e282acff"}]}')},
		%db);
	outcome($node, $id, %db);
	is(sql($node, "SET client_encoding = UTF8; SELECT output ->> 'body' FROM recur.jobs", %db),
		$kept, "$encoding keeps what it can of a body");
	like(join(' ', @{ $mock->last_request }{qw(line body)}), qr{/%C3%A9 .*"name": "\x{e9}"}, 'and sends UTF-8');
}
my $id = sql($node, q{SELECT recur.enqueue(queue => 'http:api', payload => jsonb_build_object('a', E'\xff'), max_attempts => 1)},
	db => 'sql_ascii');
is(outcome($node, $id, db => 'sql_ascii'), 'failed 22021', 'a payload that is not UTF-8 fails its job');

unlike(slurp_file($node->logfile), qr/WARNING|exited with/, 'the worker had no trouble');
done_testing();
