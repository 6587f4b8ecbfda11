# No secret of a user mapping gets into a table, an error, the log or the report.
#
# Packages: python3
# Versions: one
use strict;
use warnings FATAL => 'all';

use MIME::Base64;
use PostgreSQL::Test::Utils;
use RecurHttp;
use RecurTest;
use Test::More;

my ($node, $mock) = start_http_node('main', conf => 'log_min_messages = debug1');

# Every secret has "zq" in each few characters, so that even a piece of one is found.
my $token = 'zq1/zq2+zq3=zq4zq5';
my $signing = 'whsec_' . 'zq7/zq8+' x 4;
add_server($node, 'signed', "url '@{[ $mock->url ]}'");
my $login = encode_base64('user:zqpasszq', '');
sql(
	$node, qq{
	CREATE USER MAPPING FOR PUBLIC SERVER api OPTIONS (secret_path 'zqAzqBzq/zqC zqD?code=zqEzqFzq',
		headers '{"Authorization": "Bearer $token", "X-Key": "zq\\"<zq\\\\zq&", "Cookie": "a=zqGzqHzq; b=1", "Accept": "text/plain"}');
	CREATE USER MAPPING FOR CURRENT_USER SERVER api OPTIONS (headers '{"Authorization": "Basic $login"}');
	CREATE USER MAPPING FOR PUBLIC SERVER signed OPTIONS (signing_secret '$signing');
	CREATE TABLE alerts (payload jsonb);
	GRANT INSERT ON alerts TO app;
	CREATE FUNCTION alert(jsonb) RETURNS void LANGUAGE sql AS 'INSERT INTO alerts VALUES (\$1)'});

my @answers = map {
	my $status = $_;
	(   map({ { act => 'echo', status => $status, form => $_ } } qw(plain upper json nested unicode url html utf16)),
		{ status => $status, hex => unpack 'H*', "bad token '$token', session zqGzqHzq" },
		{ act => 'echo', status => $status, mark => '2+', ending_at => $status == 200 ? 65536 : 1000 })
} 200, 400;
my $calls = join ';', map { http_call('api', $_, "on_failure => 'alert'") } @answers;
sql_as($node, 'app', $calls);
sql($node, http_call('api', { status => 401, hex => unpack 'H*', "wrong password zqpasszq in $login" }));
http_job($node, 'signed', { status => 401, hex => unpack 'H*', "expected $signing" });
add_server($node, 'closed', "url '@{[ $mock->url('closed') ]}'");
sql($node, q{CREATE USER MAPPING FOR PUBLIC SERVER closed OPTIONS (secret_path 'zqAzqBzq')});
http_job($node, 'closed', {}, 'max_attempts => 1');
wait_for_value($node, 'SELECT count(*) FROM alerts', @answers / 2);
wait_until($node, 'SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs');

is(($mock->requests)[0]{headers}{authorization}, "Bearer $token", 'the service has got the secret');
like(sql($node, q{SELECT output ->> 'body' FROM recur.jobs ORDER BY id LIMIT 1}),
	qr{^POST /hooks/\[redacted\] .*Accept: text/plain.*Authorization: \[redacted\]\r}s, 'its echo is kept, less the secrets');
is(sql($node, q{SELECT jsonb_typeof(output['body']) FROM recur.jobs WHERE payload #>> '{answers,0,form}' = 'json' AND state = 'succeeded'}),
	'object', 'and JSON stays JSON');

sub has_no_secret
{
	my ($text, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(join("\n", $text =~ /(.{0,30}(?:zq|z\?q|007a.{1,3}0071|\Q$login\E).{0,30})/gi), '', $name);
}

has_no_secret(sql($node, 'SELECT output, last_error FROM recur.jobs; TABLE recur.job_errors; TABLE recur.job_log'), 'the tables have none');
has_no_secret(sql($node, q{SELECT payload - 'payload' FROM alerts}), 'nor has on_failure');
has_no_secret(sql($node, 'SELECT recur.report(); SELECT * FROM recur.health()'), 'nor the report');

my $errors = join '', map { error_as($node, 'app', "CREATE USER MAPPING FOR app SERVER api OPTIONS ($_)") }
  qq[headers '{"Authorization": "$token"'], qq{headers '{"Authorization": "$token\\n"}'}, qq{headers '{"Authorization: $token": ""}'},
  qq{header '$token'}, qq{secret_path '../$token'}, qq{signing_secret '$token'};
is(scalar(() = $errors =~ /ERROR/g), 6, 'bad options are refused');
has_no_secret($errors, 'without being repeated');
has_no_secret(slurp_file($node->logfile), 'and the log has none');
is(sql_as($node, 'app', q{SELECT count(umoptions) FROM pg_user_mappings}), 0, "the owner cannot read PUBLIC's mapping");

done_testing();
