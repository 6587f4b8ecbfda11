# Acting as ordinary roles in the TAP tests.
package RecurRoles;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use RecurTest;

our @EXPORT = qw(add_roles sql_as error_as enqueue_as outcome_of run_as);

# Roles that can log in and have the one grant they need.
sub add_roles
{
	my ($node, @roles) = @_;
	$node->safe_psql('postgres',
		join '', map { "CREATE ROLE $_ LOGIN; GRANT USAGE ON SCHEMA recur TO $_;" } @roles);
	return;
}

sub sql_as
{
	my ($node, $role, $sql) = @_;
	return $node->safe_psql('postgres', $sql, extra_params => [ '--username', $role ]);
}

# What the statements print on stderr.
sub error_as
{
	my ($node, $role, $sql) = @_;
	return ($node->psql('postgres', $sql, extra_params => [ '--username', $role ]))[2];
}

# Enqueues a command that gets one attempt, and returns its id.
sub enqueue_as
{
	my ($node, $role, $command) = @_;
	return sql_as($node, $role, "SELECT recur.enqueue(\$command\$$command\$command\$, max_attempts => 1)");
}

# Waits for a job to finish. Returns its state, followed by its last error if it has one.
sub outcome_of
{
	my ($node, $id) = @_;
	my $query = qq{
		SELECT concat_ws(': ', state, last_error) FROM recur.jobs WHERE id = $id AND finished_at IS NOT NULL};
	return poll(sub { $node->safe_psql('postgres', $query) }) // die "job $id did not finish";
}

sub run_as
{
	my ($node, $role, $command) = @_;
	return outcome_of($node, enqueue_as($node, $role, $command));
}

1;
