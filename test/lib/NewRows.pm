# A table of events, and a roll-up of it by recur.new_rows, for the tests in t/rows.
package NewRows;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use RecurTest;

our @EXPORT = qw($COPY_ROWS make_events schedule_rows add_events run_now when_idle bookmark seen);

# Nothing in "seen" is unique, so a row that is given twice is stored twice.
our $COPY_ROWS = 'INSERT INTO seen SELECT id FROM recur.new_rows(NULL::events)';

sub make_events
{
	my ($node) = @_;
	return sql(
		$node, q{
		SELECT recur.unschedule(name) FROM recur.schedules;
		TRUNCATE recur.removed_schedules, recur.ranges, recur.jobs;
		DROP TABLE IF EXISTS events, seen CASCADE;
		CREATE TABLE events (id bigserial PRIMARY KEY, note text);
		CREATE TABLE seen (id bigint)});
}

# The schedule "rows", which only runs by hand, with one attempt unless the arguments say otherwise.
sub schedule_rows
{
	my ($node, $command, @arguments) = @_;
	push @arguments, 'max_attempts => 1' unless grep { /max_attempts/ } @arguments;
	my $more = join ', ', @arguments;
	return sql($node, "SELECT recur.schedule('rows', '0 0 29 2 *', \$c\$$command\$c\$, new_rows_of => 'events', $more)");
}

sub add_events { return sql($_[0], "INSERT INTO events (note) SELECT NULL FROM generate_series(1, $_[1])") }

sub run_now { return sql($_[0], q{SELECT recur.trigger_now('rows')}) }

sub when_idle
{
	return wait_until($_[0], q{
		SELECT NOT EXISTS (SELECT FROM recur.jobs WHERE finished_at IS NULL) AND NOT EXISTS (SELECT FROM recur.ranges)});
}

sub bookmark { return sql($_[0], q{SELECT bookmark FROM recur.schedules WHERE name = 'rows'}) }

sub seen { return sql($_[0], q{SELECT string_agg(id::text, ' ' ORDER BY id) FROM seen}) }

1;
