# What an HTTP job sends, and where: its URL, headers and signature, and what cannot be set.
#
# Packages: python3
# Node packages: standardwebhooks@1.1.1
# Versions: one
use strict;
use warnings FATAL => 'all';

use IPC::Run qw(run);
use JSON::PP;
use MIME::Base64;
use PostgreSQL::Test::Utils;
use RecurHttp;
use RecurTest;
use Test::More;

my $mock = start_mock();
my ($url, $other) = ($mock->url, $mock->url('other'));
my ($node) = do
{
	local @ENV{qw(http_proxy all_proxy ALL_PROXY no_proxy)} = ($other, $other, $other, '');
	start_http_node('main', mock => $mock);
};

sub sent
{
	my $outcome = outcome_of($node, http_job($node, @_));
	return $outcome =~ /^succeeded/ ? $mock->last_request : die $outcome;
}
sub target_of { return sent(@_)->{line} =~ s/^POST | HTTP.1.1$//gr }

# The SQLSTATE of a statement, or "none".
sub refusal
{
	my ($role, $statement) = @_;
	return error_as($node, $role, "\\set VERBOSITY verbose\n$statement") =~ /ERROR:  (\w{5})/ ? $1 : 'none';
}

my $request = sent('api/digest');
is("$request->{listener} $request->{line}", 'main POST /hooks/digest HTTP/1.1', "the server's environment chooses no proxy");
is($request->{body}, '{"answers": [{}]}', 'the payload is the body');
is( join(' ', sort keys %{ $request->{headers} }),
	'accept accept-encoding content-length content-type host idempotency-key user-agent', 'with these headers');
is($request->{headers}{'content-type'}, 'application/json', 'as JSON');

my $id = http_job($node, 'api', [ { status => 500 }, { status => 400 }, {} ], "retry_delay => '0'");
outcome($node, $id);
sql($node, "SELECT recur.retry($id)");
outcome($node, $id);
is_deeply([ map { $_->{headers}{'idempotency-key'} } ($mock->requests)[ -3 .. -1 ] ],
	[ (sql($node, "SELECT delivery_key FROM recur.jobs WHERE id = $id")) x 3 ], 'every attempt has the same key');

sql($node, 'CREATE DATABASE twin');
add_http($node, $mock, db => 'twin');
sql($node, 'CREATE DATABASE twin2 TEMPLATE twin');
my @keys = map {
	outcome($node, sql($node, http_call('api', {}, "run_at => '2020-01-01'"), db => $_), db => $_);
	$mock->last_request->{headers}{'idempotency-key'}
} qw(twin twin2);
isnt($keys[0], $keys[1], 'the same job in two databases has two keys');

$id = http_job($node, 'api', { status => 500 }, "unique_key => 'k'", "retry_delay => '1 hour'");
wait_until($node, "SELECT last_error IS NOT NULL FROM recur.jobs WHERE id = $id");
my $old_key = $mock->last_request->{headers}{'idempotency-key'};
isnt(sent('api', {}, "unique_key => 'k'", "on_duplicate => 'replace'")->{headers}{'idempotency-key'},
	$old_key, 'work that replaces other work has a key of its own');

add_server($node, 'verbs', "url '$url', method 'POST'");
for my $method ('GET', 'put', ' Patch ', 'DELETE')
{
	sql($node, "ALTER SERVER verbs OPTIONS (SET method '$method')");
	$request = sent('verbs');
	is("$request->{line} " . length $request->{body}, uc($method =~ s/ //gr) . ' / HTTP/1.1 ' . ($method eq 'GET' ? 0 : 17), $method);
}

sql_as(
	$node, 'app', qq{
	SELECT recur.schedule(E'caf\xc3\xa9 100%\\r\\nX-Added: 1', '0 8 * * *', queue => 'http:api', catch_up => 'backfill',
	                      starts_at => '2020-03-01 00:00Z', ends_at => '2020-03-02 00:00Z')});
wait_until($node, q{SELECT state = 'succeeded' FROM recur.jobs WHERE schedule_id IS NOT NULL});
my %headers = %{ $mock->last_request->{headers} };
is_deeply(
	{ map { $_ => $headers{$_} } grep { /^(recur|x)-/ } keys %headers },
	{
		'recur-schedule' => 'caf%C3%A9 100%25%0D%0AX-Added: 1', 'recur-day' => '2020-03-01',
		'recur-period-start' => '2020-02-29T08:00:00Z', 'recur-period-end' => '2020-03-01T08:00:00Z'
	},
	"a schedule's job says what it is for, and its name adds no header");

my %targets = (
	'api' => '/hooks', 'api/' => '/hooks/', 'api/a/b.c/' => '/hooks/a/b.c/', 'api/a b/100%' => '/hooks/a%20b/100%25',
	'api/a%2Fb?x=1&y=../z' => '/hooks/a%2Fb?x=1&y=../z', 'api/@x:1' => '/hooks/@x:1', 'api/?x=%0A' => '/hooks/?x=%0A');
is(target_of($_), $targets{$_}, "the path of $_") for sort keys %targets;

is(refusal('app', http_call($_)), '22023', 'refused: ' . s/\s/ /gr =~ tr/#/N/r)
  for map({ "api/$_" } '..', '../x', 'a/../../x', './x', '%2e%2E/x', '%252e%252e/x', '..%2fx', '..%5cx', '..;/x', '.. /x', '..?x',
	'a\\b', 'a#b', "x HTTP/1.1\r\nX-Added: 1", 'x%0d%0aX-Added:1', 'x%00', '%c0%ae%c0%ae/x', $other =~ s{^http:/}{}r),
  '', $other =~ s/^http://r;
is(refusal('app', "SELECT recur.enqueue(queue => '$_')"), '22023', "refused: \"$_\"") for 'HTTP:api', ' http:api', 'http :api';
is(refusal('app', http_call('nowhere')), '42704', 'a server must exist');
sql($node, 'CREATE FOREIGN DATA WRAPPER alien; CREATE SERVER alien FOREIGN DATA WRAPPER alien');
is(refusal(undef, http_call('alien')), '42704', 'and be one of ours');

add_roles($node, 'guest');
is(refusal('guest', $_), '42501', "without USAGE: $_")
  for http_call('api'), q{SELECT recur.schedule('s', '0 0 * * *', queue => 'http:api')},
  q{SELECT recur.schedule('t', '0 0 1 1 *', queue => 'plain'); SELECT recur.alter_schedule('t', queue => 'http:api')};
like(run_as($node, 'guest', q{SELECT recur.step('s', queue => 'http:api')}), qr/^failed: permission denied for foreign server/,
	'nor in a step');

add_server($node, 'mapped', "url ' $url/base/ '");
sql(
	$node, q{
	CREATE USER MAPPING FOR PUBLIC SERVER mapped OPTIONS (secret_path '/T1/x9?code=7',
		headers '{"Authorization": "Bearer shared", "X-Empty": "", "content-type": "text/x-mine", "User-Agent": "mine"}')});
$request = sent('mapped/go?n=1');
is($request->{line}, 'POST /base/T1/x9/go?code=7&n=1 HTTP/1.1', 'secret_path comes between the url and the path');
is(join('|', @{ $request->{headers} }{qw(authorization x-empty content-type user-agent)}),
	'Bearer shared||text/x-mine|mine', "PUBLIC's mapping gives the headers");
sql_as($node, 'app', q{CREATE USER MAPPING FOR app SERVER mapped OPTIONS (secret_path '-admin')});
$request = sent('mapped');
is("$request->{line} " . ($request->{headers}{authorization} // 'none'),
	'POST /base/-admin HTTP/1.1 none', "the owner's own takes its place, whole");

add_server($node, 'queried', "url '$url/run?tenant=a'");
is(target_of('queried/x'), '/run/x?tenant=a', "a path comes before the url's query");
is(refusal('app', http_call('queried/x?tenant=b')), '22023', 'which a job cannot override');
sql_as($node, 'app', q{CREATE USER MAPPING FOR app SERVER queried OPTIONS (secret_path '?tenant=b')});
is(outcome($node, http_job($node, 'queried', {}, 'max_attempts => 1')), 'failed 22023', 'nor a mapping');

add_server($node, 'proxied', "url '$url/far', proxy '$other'");
$request = sent('proxied');
is("$request->{listener} $request->{line}", "other POST $url/far HTTP/1.1", 'the option proxy chooses one');

my $host = $url =~ s{^http://}{}r;
is(refusal(undef, "CREATE SERVER bad FOREIGN DATA WRAPPER recur_http $_"), '22023', 'a server with ' . tr/#/N/r)
  for '', map { "OPTIONS ($_)" } map({ "url '$_'" } '', $host, "ftp://$host", 'http://', "http:///$host", "http://me:pw\@$host",
	"$url/a#b", "$url/a/..", 'http://127.0.0.1:99999', "$url x"),
  map { "url '$url', $_" } "method 'TRACE'", "max_requests '0'", "max_requests '1x'", "max_requests '99999999999'",
  "verify 'off'", "ca_file ''", "ca_file 'ca.pem'", "ca_file '@{[ $node->basedir ]}/none.pem'", "proxy '$host'", "headers '{}'";
is(refusal(undef, 'ALTER SERVER api OPTIONS (DROP url)'), '22023', 'the url cannot be dropped');
is(refusal(undef, "CREATE FOREIGN TABLE t () SERVER api OPTIONS (url '$url')"), '22023', 'a table takes no option');

is(refusal('app', "CREATE USER MAPPING FOR app SERVER api OPTIONS ($_)"), '22023', "a mapping with $_")
  for map({ "headers '$_'" } 'X: 1', '[]', '"x"', '{"X": 1}', '{"X": {}}', '{"X": "1\r\nY: 2"}', '{"X: 1\r\nY": "2"}', '{"": "1"}',
	'{"Host ": "x"}', map { qq({"$_": "1"}) } qw(host Content-Length Transfer-Encoding X-Forwarded-Host X_Forwarded_Host Idempotency-Key Recur-Day webhook-id)),
  "secret_path '../x'", "secret_path '$other'", "signing_secret 'whsec_'",
  "signing_secret 'whsec_c2hvcnQ='", "signing_secret 'this is not base64!'", "url '$other'", "proxy '$other'";

is(refusal('app', "CREATE SERVER own FOREIGN DATA WRAPPER recur_http OPTIONS (url '$url')"), '42501', 'a server takes a grant');
sql($node, 'GRANT USAGE ON FOREIGN DATA WRAPPER recur_http TO app');
is(refusal('app', "CREATE SERVER own FOREIGN DATA WRAPPER recur_http OPTIONS (url '$url', $_)"), '42501', "and $_ a superuser")
  for "proxy '$other'", "ca_file '@{[ $node->data_dir ]}/PG_VERSION'";
is(refusal('app', "CREATE SERVER own FOREIGN DATA WRAPPER recur_http OPTIONS (url '$url')"), 'none', 'which is all it takes');

SKIP:
{
	skip 'the npm package standardwebhooks could not be installed', 4
	  unless eval { run([ 'node', '-e', 'require("standardwebhooks")' ], '2>', \my $ignored) };
	my ($old, $new, $wrong) = map { 'whsec_' . encode_base64("\0\xff$_" x 11, '') } 1 .. 3;
	my $verifies = sub {
		my $script = q{
			const [secret, {body, headers}] = JSON.parse(require("fs").readFileSync(0, "utf8"));
			new (require("standardwebhooks").Webhook)(secret).verify(body, headers)};
		return run([ 'node', '-e', $script ], \encode_json([@_]), '2>', \my $ignored);
	};
	sql($node, "CREATE USER MAPPING FOR app SERVER api OPTIONS (signing_secret '$old')");
	$request = sent('api', { body => "\x{e9}" });
	ok($verifies->($old, $request), "the specification's library accepts the signature");
	ok(!$verifies->($wrong, $request), 'and only with that secret');
	sql($node, "ALTER USER MAPPING FOR app SERVER api OPTIONS (SET signing_secret '$new $old')");
	$request = sent('api');
	ok($verifies->($_, $request), 'with two secrets, either verifies it') for $old, $new;
}

done_testing();
