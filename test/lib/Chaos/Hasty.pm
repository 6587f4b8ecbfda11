# An owner with synchronous_commit off. A crash may undo its jobs, but each takes effect once, and
# no crash starts one with a single attempt twice. Starts go in a file, since no table would keep them.
package Chaos::Hasty;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

use PostgreSQL::Test::Utils;

sub create
{
	return shift->query(
		q{
		CREATE ROLE hasty LOGIN IN ROLE pg_execute_server_program;
		GRANT USAGE ON SCHEMA recur TO hasty;
		ALTER ROLE hasty SET synchronous_commit = off;
		CREATE TABLE hurried (job_id bigint);
		GRANT INSERT ON hurried TO hasty;
		CREATE PROCEDURE hurry() LANGUAGE plpgsql AS $$
		DECLARE
			job recur.jobs := recur.current_job();
		BEGIN
			IF job.max_attempts = 1 THEN
				EXECUTE format('COPY (SELECT) TO PROGRAM %L', format('cat >/dev/null; echo %s >>single_starts', job.id));
			END IF;
			INSERT INTO hurried VALUES (job.id);
		END $$});
}

# SET ROLE leaves the session's own setting, so these enqueues are durable.
sub feed
{
	return q{
		SET ROLE hasty;
		SELECT recur.enqueue('CALL hurry()', max_attempts => CASE WHEN n % 3 = 0 THEN 1 ELSE 10000 END, retry_delay => '0')
		FROM generate_series(1, 9) n;
		RESET ROLE;};
}

sub check
{
	my ($self) = @_;
	$self->once_each_ok('hurried', q{command = 'CALL hurry()'}, 'asynchronous commits: each job takes effect once');
	my %starts;
	$starts{$_}++ for split /\n/, slurp_file($self->{node}->data_dir . '/single_starts');
	# A clean shutdown gives an attempt back on purpose.
	my @shutdowns = slurp_file($self->{node}->logfile) =~ /received fast shutdown request(.*?)database system is shut down/gs;
	$starts{$_}-- for map { /executor job (\d+) FATAL/g } @shutdowns;
	Test::More::is(join(' ', grep { $starts{$_} > 1 } keys %starts),
		'', 'asynchronous commits: no crash starts a job with one attempt twice');
	return;
}

1;
