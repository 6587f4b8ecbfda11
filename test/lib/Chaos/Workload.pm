# What the workloads of the chaos test have in common. Each has these methods:
#
#     create    makes its tables and functions; nothing is unique, so a doubled effect is stored twice
#     feed      returns SQL that adds work and prints the ids of the new jobs, before each fault
#     work      returns SQL for a round of its outside workers
#     check     tests the outcome, when all jobs have ended
package Chaos::Workload;

use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

sub new
{
	my ($class, $node) = @_;
	my $self = bless { node => $node }, $class;
	$self->create;
	return $self;
}

sub feed { return '' }
sub work { return '' }

sub query { return sql($_[0]{node}, $_[1]) }

sub no_rows_ok
{
	my ($self, $query, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is($self->query("SELECT * FROM ($query) found LIMIT 10"), '', $name);
}

# $table has a job_id for each job that $jobs selects and that succeeded, once, and no other.
sub once_each_ok
{
	my ($self, $table, $jobs, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my ($wanted, $found) = ("SELECT id FROM recur.jobs WHERE state = 'succeeded' AND $jobs", "SELECT job_id FROM $table");
	note $self->query("SELECT count(*) FROM $table"), " rows in $table";
	return $self->no_rows_ok(
		"($wanted EXCEPT ALL $found) UNION ALL ($found EXCEPT ALL $wanted) UNION ALL SELECT 0 WHERE NOT EXISTS ($wanted)",
		$name);
}

1;
