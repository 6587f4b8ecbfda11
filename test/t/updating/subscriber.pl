# A subscriber and its publisher leave the last release in the order of docs/updating.md. The
# subscription never stops, and no job runs on the subscriber.
# Versions: one
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use RecurTest;
use RecurUpdate;
use Test::More;

my $previous = $RELEASES[-1];
my @release = (install_path => dirname(release_bindir('RECUR_RELEASE', $previous)));
my $publisher = start_node('publisher', @release, init => { allows_streaming => 'logical' });
my $subscriber = start_node('subscriber', @release,
	conf => [ 'recur.enabled = off', 'max_worker_processes = 16', 'wal_retrieve_retry_interval = 100ms' ]);

sub follows_ok
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $now = sql($publisher, 'SELECT now()');
	return wait_until($subscriber, "SELECT count(*) > 0 FROM recur.jobs WHERE state = 'succeeded' AND scheduled_for > '$now'", $name);
}

sub wait_for_copies { return wait_until($subscriber, q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel}) }

# The table is not published, so a row in the subscriber's would come from a job that ran there.
sql($_, 'CREATE TABLE ran ()') for $publisher, $subscriber;
sql($publisher, q{
	SELECT recur.schedule('beat', '* * * * * *', 'INSERT INTO ran DEFAULT VALUES');
	CREATE PUBLICATION jobs FOR TABLES IN SCHEMA recur});
sql($subscriber, "CREATE SUBSCRIPTION copy CONNECTION '" . $publisher->connstr . " dbname=postgres' PUBLICATION jobs");
wait_for_copies();

restart_on_new_files($subscriber);
follows_ok('the new library applies changes to the old tables');
is(sql($subscriber, $VERSIONS), $previous, 'which stay while recur.enabled is off');

$subscriber->append_conf('postgresql.conf', 'recur.enabled = on');
$subscriber->reload;
wait_for_update($subscriber, 'postgres', 'a subscriber updates itself');
follows_ok('and follows a publisher that has not');

restart_on_new_files($publisher);
wait_for_update($publisher, 'postgres');
follows_ok("also through the publisher's update");

sql($subscriber, 'ALTER SUBSCRIPTION copy REFRESH PUBLICATION');
wait_for_copies();
sql($publisher, q{SELECT recur.unschedule('beat')});
wait_for_value($subscriber, 'SELECT name FROM recur.removed_schedules', 'beat', 'after a refresh, the new tables follow too');

is(sql($subscriber, 'SELECT count(*) FROM ran'), 0, 'no job has run on the subscriber');
is(sql($subscriber, q{SELECT ok FROM recur.health() WHERE name = 'subscription'}), 'f', 'as health() says');
unlike(slurp_file($subscriber->logfile), qr/duplicate key|missing replicated column|WARNING/, 'no change was refused');

$_->stop for $subscriber, $publisher;
done_testing();
