# A standby sends nothing. Once promoted it goes on with the same keys, also where the claim was lost.
#
# Packages: python3
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use RecurHttp;
use RecurTest;
use Test::More;

my ($primary, $mock) = start_http_node('primary', init => { allows_streaming => 1 });
sql($primary, q{CREATE USER MAPPING FOR PUBLIC SERVER api OPTIONS (headers '{"X-Key": "copied"}')});
sql($primary, q{ALTER SERVER api OPTIONS (ADD max_requests '1')});
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

# The mock answers a key's second request, so a job with a new key would hang again.
my @ids = map { http_job($primary, "api/$_", [ { act => 'hang' }, {} ], "retry_delay => '0'", "timeout => '1 hour'") } qw(running waiting);
$mock->wait_for_hanging(1);
wait_for_value($standby, q{SELECT string_agg(state, ' ' ORDER BY id) FROM recur.jobs}, 'running pending');
is(sql($standby, q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_recur http'}), 0, 'a standby has no worker');
is(sql($standby, q{SELECT bool_and(ok) FROM recur.health() WHERE name IN ('companions', 'http_servers')}), 't', 'but answers health()');

sql($standby, q{ALTER SYSTEM SET primary_conninfo = ''; SELECT pg_reload_conf()});
wait_for_value($standby, 'SELECT count(*) FROM pg_stat_wal_receiver', 0);
sql($primary, q{ALTER SERVER api OPTIONS (SET max_requests '2')});
$mock->wait_for_hanging(2);
$primary->stop('immediate');
$standby->promote;

my $workers = q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_recur http'};
is(outcome($standby, $ids[1]), 'succeeded', 'a job whose claim was lost is sent again');
wait_for_value($standby, $workers, 0, 'a worker with nothing to do leaves');
is(outcome($standby, $ids[0]), 'succeeded 57014', 'and one that was running, once its lease has run out');
like(sql($standby, 'SELECT hint FROM recur.job_errors'), qr/crash or a failover/, 'whose error says why');
my %keys;
push @{ $keys{ $_->{line} } }, $_->{headers}{'idempotency-key'} for $mock->requests;
is_deeply([ map { @$_ == 2 && $_->[0] eq $_->[1] } values %keys ], [ 1, 1 ], 'each with its old key');
is($mock->last_request->{headers}{'x-key'}, 'copied', 'and the secret');

done_testing();
