# pg_upgrade from each real release, on an older PostgreSQL if there is one, to this one with the new
# files. It needs every C symbol of the old schema. The update then follows by itself.
use strict;
use warnings FATAL => 'all';

use RecurBackup;
use RecurTest;
use RecurUpdate;
use Test::More;

my %bindirs = map { $_ => release_bindir('RECUR_OLD_RELEASE', $_) } @RELEASES;

for my $version (@RELEASES)
{
	my ($old, $new) = nodes_for_upgrade($bindirs{$version}, $version =~ tr/./_/r);
	fill_database($old, 'app');
	sql($old, 'CREATE EXTENSION pg_recur_cron', db => 'app') if $version ne '0.1.0';
	add_users_objects($old, 'app');
	add_grants($old, 'app');
	my $rows = contents_query($old, 'app');
	my $before = sql($old, $rows, db => 'app');

	pg_upgrade_ok($old, $new, 'app');
	is(sql($new, $VERSIONS, db => 'app'), $version, "the extension is still $version");
	is(sql($new, $rows, db => 'app'), $before, "$version: every row is as it was");

	$new->append_conf('postgresql.conf', 'recur.enabled = on');
	$new->reload;
	wait_for_update($new, 'app', "$version: the database updates itself");
	goes_on_ok($new, 'app', $version);
	users_objects_ok($new, 'app', $version);
	grants_ok($new, 'app', $version);
	$new->stop;
}

done_testing();
