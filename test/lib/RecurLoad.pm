# Steady work for a database, to show that something done beside it loses and doubles nothing:
# clients that enqueue and that work a queue, and two schedules that fire every second.
#
#     create_load($node, 'postgres');
#     my $load = start_load($node, 'postgres');
#     ...
#     $load->wait_for_progress;
#     $load->finish_ok('beside ...');
package RecurLoad;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use IPC::Run;
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

our @EXPORT = qw(create_load start_load);

# Nothing here is unique, so an effect that happens twice is stored twice. The calls are those of
# 0.1.0. Some jobs read the tables before they call a function, as a user's may.
sub create_load
{
	my ($node, $db) = @_;
	sql($node, q{
		CREATE SCHEMA load;
		CREATE TABLE load.ordered (job bigint);
		CREATE TABLE load.done (job bigint);
		CREATE TABLE load.beats (name text, at timestamptz);
		SELECT recur.schedule('load ' || overlap, '* * * * * *',
			'INSERT INTO load.beats SELECT schedule_name, scheduled_for FROM recur.current_job()',
			catch_up => 'backfill', max_backfill => 10000, overlap => overlap, retry_delay => '0')
		FROM unnest('{wait, allow}'::text[]) overlap},
		db => $db);
	return;
}

my $WORK_QUEUE = q{INSERT INTO load.done SELECT id FROM recur.claim('load', 100) WHERE recur.complete(id, attempt)};

my $SCRIPT = qq{
INSERT INTO load.ordered SELECT recur.enqueue('INSERT INTO load.done SELECT id FROM recur.current_job()');
INSERT INTO load.ordered SELECT recur.enqueue('SELECT FROM recur.jobs LIMIT 1; SELECT pg_sleep(0.02); INSERT INTO load.done SELECT id FROM recur.current_job()');
INSERT INTO load.ordered SELECT recur.enqueue(queue => 'load');
$WORK_QUEUE;
};

sub start_load
{
	my ($node, $db) = @_;
	my $self = bless { node => $node, db => $db };
	my $file = PostgreSQL::Test::Utils::tempdir() . '/load.sql';
	append_to_file($file, $SCRIPT);
	$self->{first_job} = $self->query('SELECT coalesce(max(job), 0) + 1 FROM load.ordered');
	$self->{clients} = IPC::Run::start(
		[ qw(pgbench --no-vacuum --protocol=prepared --client=2 --rate=30 --time=600), "--file=$file", $node->connstr($db) ],
		'>', \my $ignored, '2>', \$self->{errors});
	$self->wait_for_progress;
	return $self;
}

sub query { return sql($_[0]{node}, $_[1], db => $_[0]{db}) }

# Waits until both schedules have fired, and a job that is enqueued from now on has run.
sub wait_for_progress
{
	my ($self) = @_;
	my ($now, $last) = split /\|/, $self->query('SELECT now(), coalesce(max(job), 0) FROM load.ordered');
	poll(
		sub {
			$self->{clients}->pump_nb;
			die "the clients have failed: $self->{errors}" if $self->{errors};
			return 't' eq $self->query(qq{
				SELECT (SELECT count(DISTINCT name) = 2 FROM load.beats WHERE at > '$now')
				   AND EXISTS (SELECT FROM load.done JOIN recur.jobs ON id = job WHERE id > $last AND queue IS NULL)});
		}) or die 'the load makes no progress';
	return;
}

# Stops the clients and checks the outcome. The schedules go on.
sub finish_ok
{
	my ($self, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	# To pgbench, this signal means that its time is up.
	$self->{clients}->signal('ALRM');
	$self->{clients}->finish;
	is($self->{errors}, '', "$name: no client gets an error");

	my $now = $self->query("$WORK_QUEUE; SELECT now()");
	wait_until($self->{node}, qq{
		SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs
		WHERE id IN (TABLE load.ordered) OR (schedule_name LIKE 'load %' AND scheduled_for <= '$now')},
		db => $self->{db});
	is($self->query('(TABLE load.ordered EXCEPT ALL TABLE load.done) UNION ALL (TABLE load.done EXCEPT ALL TABLE load.ordered)'),
		'', "$name: each job takes effect once");
	is($self->query(qq{
			SELECT job, state, attempt, last_error FROM load.ordered LEFT JOIN recur.jobs ON id = job
			WHERE job >= $self->{first_job} AND (state, attempt) IS DISTINCT FROM ('succeeded', 1)}),
		'', "$name: at its first attempt");
	is($self->query(qq{
			SELECT count(*) = count(DISTINCT at) AND count(*) = 1 + extract(epoch FROM max(at) - min(at))
			FROM load.beats WHERE at <= '$now' GROUP BY name}),
		"t\nt", "$name: no occurrence is missing or doubled");
	return;
}

1;
