# pg_upgrade keeps every row and runs no job, and the new server carries on.
# The old server is the one in $RECUR_OLD_BINDIR, or else this version.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurBackup;
use RecurTest;
use Test::More;

my ($old, $new) = nodes_for_upgrade($ENV{RECUR_OLD_BINDIR});
fill_database($old, 'app');
$old->safe_psql(
	'app', q{
	ALTER ROLE bob RENAME TO robert;
	UPDATE work.done SET who = 'robert' WHERE who = 'bob';
	CREATE ROLE gone LOGIN;
	SET ROLE gone;
	SELECT recur.enqueue('SELECT work.run()', max_attempts => 1, unique_key => 'orphan');
	RESET ROLE;
	DROP ROLE gone});

my $before = contents($old, 'app');

pg_upgrade_ok($old, $new, 'app');
is(contents($new, 'app'), $before, 'every row is as it was');
like(($new->psql('app', 'SET ROLE alice; DELETE FROM recur.jobs'))[2], qr/permission denied/, 'and as protected');
is($new->safe_psql('app', 'SET ROLE robert; SELECT DISTINCT owner FROM recur.jobs'), 'robert', 'and as private');

$new->append_conf('postgresql.conf', 'recur.enabled = on');
$new->reload;
goes_on_ok($new, 'app', 'upgraded');
wait_for_value(
	$new, q{SELECT state, last_error FROM recur.jobs WHERE unique_key = 'orphan'},
	'failed|the role that owns the job does not exist',
	"a dropped role's job goes to nobody",
	db => 'app');

my ($dump) = run_command([ 'pg_dump', '--no-sync', '--dbname', $new->connstr('app') ]);
like($dump, qr/^COPY recur\.$_ /m, "recur.$_ is still dumped") for qw(schedules jobs job_errors job_positions ranges removed_schedules skips);

done_testing();
