# Where recur.enabled is off, as in a staging copy, recur.claim() hands out nothing.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, 'mailer');
sql_as($node, 'mailer', q{SELECT recur.enqueue(queue => 'mail') FROM generate_series(1, 20)});

my $CLAIM = q{SELECT count(*) FROM recur.claim('mail')};

# A worker's pool keeps its connections, so each change must reach those that are open.
sub claims_after
{
	my ($change, $expected, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $older = open_session($node, user => 'mailer');
	my $loaded_at = $older->query_safe('SELECT pg_conf_load_time()');
	sql($node, "$change; SELECT pg_reload_conf()");
	poll(sub { $older->query_safe('SELECT pg_conf_load_time()') ne $loaded_at }) or die 'no reload';
	is(sql_as($node, 'mailer', $CLAIM), $expected, "$name: a new connection");
	is($older->query_safe($CLAIM), $expected, "$name: one that was opened before");
	$older->quit;
	return;
}

claims_after('ALTER DATABASE postgres SET recur.enabled = off', 0, 'off for the database');
like(error_as($node, 'mailer', 'SET recur.enabled = on'), qr/permission denied/, 'a worker cannot turn it on');
claims_after('ALTER DATABASE postgres RESET recur.enabled', 1, 'reset');
claims_after('ALTER SYSTEM SET recur.enabled = off', 0, 'off for the server');
claims_after('ALTER DATABASE postgres SET recur.enabled = on', 1, 'but on for the database');
sql($node, 'ALTER DATABASE postgres RESET recur.enabled');
is(sql_as($node, 'mailer', $CLAIM), 0, 'and reset to what the server says');

is(sql($node, 'SELECT count(*) FROM recur.jobs WHERE attempt > 0'), 4, 'no other job was touched');
is(sql_as($node, 'mailer', q{SELECT bool_and(recur.complete(id, attempt)) FROM recur.jobs WHERE state = 'running'}),
	't', 'a job that is leased can still be completed');

$node->stop;
done_testing();
