# The NOTIFY for a final failure never gets in the way: not of PREPARE TRANSACTION, which PostgreSQL
# refuses after a NOTIFY, and not when the server's queue of notifications is full.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = new_node('main', conf => 'max_prepared_transactions = 2');
my $can_shrink_queue = $node->pg_version >= 17;
$node->append_conf('postgresql.conf', 'max_notify_queue_pages = 64') if $can_shrink_queue;
$node->start;
sql($node, 'CREATE EXTENSION pg_recur');

# Well within the minute after which the scheduler would look by itself.
my $PROMPTLY = $ENV{RECUR_VALGRIND} ? undef : 30;

my $listener = open_session($node);
$listener->query_safe('LISTEN recur_failed');

# The ids that have been announced, up to and including $id.
sub hear_until
{
	my ($id) = @_;
	my @heard;
	poll(
		sub {
			push @heard, $listener->query_safe('SELECT 1') =~ /"recur_failed" with payload "(\d+)"/g;
			return grep { $_ == $id } @heard;
		},
		$PROMPTLY);
	return "@heard";
}

sub leased_job
{
	my ($lease) = @_;
	return sql(
		$node, qq{
		BEGIN;
		SELECT recur.enqueue(queue => 'mail', max_attempts => 1) \\gset
		SELECT id FROM recur.claim('mail', 1, '$lease');
		COMMIT});
}

my ($undone, $failed) = map { leased_job('1 hour') } 1, 2;
is(error_as($node, undef, "BEGIN; SELECT recur.fail($_, 1, 'bounced'); PREPARE TRANSACTION 'job $_'"),
	'', 'a transaction with a final recur.fail can be prepared')
  for $undone, $failed;
sql($node, "ROLLBACK PREPARED 'job $undone'; COMMIT PREPARED 'job $failed'");
is(hear_until($failed), $failed, 'the failure is announced at COMMIT PREPARED, and not at ROLLBACK PREPARED');

sql($node, "SELECT recur.fail($undone, 1, 'bounced')");
is(hear_until($undone), $undone, 'and at a plain commit');

my $lapsed = sql(
	$node, q{
	BEGIN;
	SELECT recur.enqueue(queue => 'mail', max_attempts => 1);
	SELECT recur.claim('mail', 1, '1 ms'), pg_sleep(0.01) \gset
	SELECT FROM recur.claim('mail');
	PREPARE TRANSACTION 'claim';
	COMMIT PREPARED 'claim'});
is(hear_until($lapsed), $lapsed, 'likewise for a claim that ends a lapsed lease');

SKIP:
{
	skip 'the queue of notifications takes 8 GB to fill before PostgreSQL 17', 7 unless $can_shrink_queue;

	# A listener that is in a transaction reads nothing, so the queue cannot be emptied.
	$listener->query_safe('BEGIN');
	like(error_as($node, undef, q{SELECT pg_notify('recur_failed', repeat('x', 7000));} x 100 . q{NOTIFY recur_failed;} x 1000),
		qr/too many notifications in the NOTIFY queue/, 'the queue is full');

	my @promptly = (timeout => $PROMPTLY);
	is(outcome($node, enqueue($node, 'SELECT 1/0', 'max_attempts => 1'), @promptly), 'failed 22012', 'a job fails');
	is(outcome($node, leased_job('0.1 s'), @promptly), 'failed 57014', 'a lease runs out');
	my $id = leased_job('1 hour');
	is(sql($node, "SELECT recur.fail($id, 1, 'bounced')"), 't', 'an outside worker fails its job');
	sql($node, q{SELECT recur.schedule('unworked', '* * * * * *', queue => 'unworked', expires_after => '0.1 s')});
	wait_until($node, q{SELECT count(*) >= 2 FROM recur.jobs WHERE state = 'expired'}, 'a schedule fires, and its jobs expire', @promptly);
	wait_until($node, 'SELECT count(*) = 0 FROM recur.requests', 'no request is left', @promptly);

	$listener->query_safe('COMMIT');
	$id = enqueue($node, 'SELECT 1/0', 'max_attempts => 1');
	like(hear_until($id), qr/\b$id$/, 'failures are announced again once there is room');
}

$listener->quit;
$node->stop;
done_testing();
