# pg_upgrade from an older PostgreSQL with the real 0.1.0 to this one with the new files, and then
# the update. The old server is the one in $RECUR_OLD_RELEASE_BINDIR.
use strict;
use warnings FATAL => 'all';

use RecurBackup;
use RecurTest;
use Test::More;

my $old_bindir = $ENV{RECUR_OLD_RELEASE_BINDIR}
  or plan skip_all => 'needs 0.1.0, which scripts/test builds in a git clone with the whole history';

my ($old, $new) = nodes_for_upgrade($old_bindir);
sub app { return sql($new, $_[0], db => 'app') }

fill_database($old, 'app');
sql($old, q{
	CREATE VIEW work.order_view AS SELECT recur.enqueue(queue => 'orders') AS id;
	REVOKE EXECUTE ON FUNCTION recur.enqueue FROM PUBLIC;
	GRANT EXECUTE ON FUNCTION recur.enqueue TO alice},
	db => 'app');
my $rows = contents_query($old, 'app');
my $before = sql($old, $rows, db => 'app');

pg_upgrade_ok($old, $new, 'app');
is(app(q{SELECT extversion FROM pg_extension WHERE extname = 'pg_recur'}), '0.1.0', 'the extension is still 0.1.0');
is(app($rows), $before, 'every row is as it was');

$new->append_conf('postgresql.conf', 'recur.enabled = on');
$new->reload;
goes_on_ok($new, 'app', 'upgraded');

is(error_as($new, undef, 'ALTER EXTENSION pg_recur UPDATE', db => 'app'), '', 'the update runs');
goes_on_ok($new, 'app', 'updated');
is(app('SELECT id > 0 FROM work.order_view'), 't', "a user's view works");
is(app(q{SELECT has_function_privilege(who, 'recur.enqueue'::regproc, 'EXECUTE') FROM unnest('{alice, bob}'::name[]) who}),
	"t\nf", 'grants and revokes hold');

$new->stop;
done_testing();
