# Logical replication between roles that are not superusers.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $old = start_node('old', init => { allows_streaming => 'logical' }, conf => 'recur.enabled = off');
my $new = start_node('new', conf => [ 'recur.enabled = off', 'wal_retrieve_retry_interval = 200ms' ]);
sub on_old { return $old->safe_psql('postgres', $_[0]) }
sub on_new { return $new->safe_psql('postgres', $_[0]) }

on_old(
	q{CREATE ROLE replicator LOGIN REPLICATION;
	GRANT USAGE ON SCHEMA recur TO replicator;
	CREATE PUBLICATION jobs FOR TABLES IN SCHEMA recur;
	SELECT recur.enqueue('SELECT 1')});
my $conninfo = $old->connstr . ' dbname=postgres user=replicator options=-crow_security=off';

my $position = log_position($new);
on_new("CREATE SUBSCRIPTION move CONNECTION '$conninfo' PUBLICATION jobs WITH (binary = true)");
ok(wait_for_log($new, qr/would be affected by row-level security/, $position),
	'with row_security off, a copy that would miss rows fails');
on_old('ALTER ROLE replicator BYPASSRLS');
wait_until($new, q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel});
is(on_new('SELECT count(*) FROM recur.jobs'), 1, 'with BYPASSRLS it copies them, in binary form too');

SKIP:
{
	skip 'only a superuser can create a subscription before PostgreSQL 16', 4 if $new->pg_version < 16;

	# Whoever writes these tables chooses the owner of a job, so no lesser right may be enough.
	on_new(
		q{CREATE ROLE mover LOGIN BYPASSRLS IN ROLE pg_create_subscription, pg_write_all_data;
		BEGIN;
		ALTER SUBSCRIPTION move SET (password_required = false);
		ALTER SUBSCRIPTION move OWNER TO mover;
		COMMIT});
	$position = log_position($new);
	on_old(q{SELECT recur.enqueue('SELECT 2')});
	ok(wait_for_log($new, qr/role "mover" cannot SET ROLE/, $position),
		'an ordinary subscription owner cannot apply changes');

	$position = log_position($new);
	on_new('ALTER SUBSCRIPTION move SET (run_as_owner = true)');
	my $jobs = 'SELECT count(*) FROM recur.jobs';
	poll(sub { on_new($jobs) > 1 || $new->log_contains(qr/permission denied for table jobs/, $position) });
	is(on_new($jobs), 1, 'nor with run_as_owner and the right to write all tables');
	ok($new->log_contains(qr/Only a superuser may write/, $position), 'and the log says why');

	on_new(
		q{ALTER SUBSCRIPTION move SET (run_as_owner = false);
		GRANT :"USER" TO mover WITH INHERIT FALSE});
	wait_for_value($new, $jobs, 2, 'one that may SET ROLE to the owner of the extension can');
}

done_testing();
