# The functions take no predicate locks, so calls alone never raise 40001. A caller's own query on
# the tables does take them, and PostgreSQL then counts the calls' writes like any others.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql($node, q{SELECT recur.enqueue(queue => 'mail') FROM generate_series(1, 2)});

# Two transactions take turns at the statements. Returns the errors.
sub interleave
{
	my @sessions = map { open_session($node) } 0, 1;
	for my $statement ('\set VERBOSITY sqlstate', 'BEGIN ISOLATION LEVEL SERIALIZABLE', @_, 'COMMIT')
	{
		$sessions[$_]->query($statement =~ s/SIDE/$_/gr) for 0, 1;
	}
	my $errors = join '', map { $_->{stderr} } @sessions;
	$_->quit for @sessions;
	return join ' ', $errors =~ /ERROR:\s+(\w+)/g;
}

my $ENQUEUE = q{SELECT recur.enqueue('SELECT', now() + '1 day')};
is( interleave(
		$ENQUEUE,
		(q{SELECT recur.enqueue('SELECT', now() + '1 day', unique_key => 'key SIDE')}) x 2,
		q{SELECT recur.complete(id, attempt) FROM recur.claim('mail')},
		q{SELECT recur.schedule('yearly SIDE', '0 0 1 1 *', 'SELECT')},
		"SELECT recur.cancel(($ENQUEUE))",
		q{SELECT 1 / (count(*) = 0)::int FROM pg_locks WHERE mode = 'SIReadLock'}),
	'', 'calls alone take no predicate lock, and do not conflict');
is(interleave('SELECT count(*) FROM recur.jobs', $ENQUEUE), '40001', 'two that each read recur.jobs and then enqueue do');

$node->stop;
done_testing();
