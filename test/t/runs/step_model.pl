# Random graphs, run by the server and by a plain model of docs/pipelines.md, must agree.
#
# Executors run their steps as they come, while a queue step waits for this test. So each round can
# do one random thing to every run, wait until the executors have nothing left, and compare all rows.
# RECUR_SEED and RECUR_GRAPHS choose other graphs.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use List::Util qw(all any);
use RecurTest;
use Test::More;

my $seed = $ENV{RECUR_SEED} // 1;
srand $seed;
my %seen;

sub pick { return $_[ rand @_ ] }

sub some_of
{
	my @candidates = @_;
	return grep { rand() < 1.6 / @candidates } @candidates;
}

# A step that has a parent is added by that step's first job. Bit n of `fails` fails attempt n + 1.
sub random_graph
{
	my ($number) = @_;
	my @steps;
	my @parents = (undef) x (2 + int rand 6);
	while (@parents)
	{
		my $parent = shift @parents;
		my $width = pick(undef, undef, undef, 0, 1, 3);
		my $step = {
			name => 's' . @steps,
			parent => $parent,
			after => [ some_of(grep { !$_->{parent} || $parent && $_->{parent} == $parent } @steps) ],
			always => rand() < 0.25 ? 1 : 0,
			queue => rand() < 0.4 ? 1 : 0,
			width => $width,
			max_attempts => pick(1, 1, 2)
		};
		$step->{jobs} = [
			map { { step => $step, n => $_, state => 'waiting', attempt => 0, effects => 0, left => $step->{max_attempts},
					fails => pick(0, 0, 0, 0, 0, 1, 1, 2, 3, 5) } } 1 .. $width // 1 ];
		push @steps, $step;
		push @parents, ($step) x pick(0, 0, 1, 2) if !$step->{queue} && @{ $step->{jobs} } && @steps < 9;
	}
	return { number => $number, steps => \@steps, pages => 0, is_open => 1 };
}

# The model. A job that has yet to start is `waiting`, and reads as skipped while its step is doomed.

sub declarer_of { return $_[0]{parent} ? $_[0]{parent}{jobs}[0] : { state => 'succeeded', effects => 1 } }
sub steps_of { return grep { declarer_of($_)->{effects} } @{ $_[0]{steps} } }
sub jobs_of { return map { @{ $_->{jobs} } } @_ }
sub is_final { return $_[0] !~ /^(pending|running)$/ }

sub is_doomed
{
	my ($step) = @_;
	return 0 if $step->{has_turn};
	return 1 if declarer_of($step)->{state} =~ /^(failed|cancelled)$/;
	return !$step->{always} && any { is_doomed($_) || any { $_->{state} =~ /^(failed|cancelled)$/ } jobs_of($_) }
	  @{ $step->{after} };
}

sub job_state
{
	my ($job) = @_;
	return $job->{state} ne 'waiting' ? $job->{state} : is_doomed($job->{step}) ? 'skipped' : 'pending';
}

sub step_state
{
	my ($step) = @_;
	my %has = map { job_state($_) => 1 } jobs_of($step);
	return is_doomed($step) ? 'skipped' : $step->{has_turn} ? 'succeeded' : 'pending' unless %has;
	return $step->{has_turn} ? 'running' : 'pending' if $has{pending} || $has{running};
	return (grep { $has{$_} } qw(failed cancelled skipped succeeded))[0];
}

sub run_state
{
	my %has = map { step_state($_) => 1 } steps_of($_[0]);
	return $has{pending} || $has{running} ? 'running' : (grep({ $has{$_} } qw(failed cancelled)), 'succeeded')[0];
}

sub front_has_ended
{
	my ($step) = @_;
	return all { is_final(step_state($_)) && front_has_ended($_) } @{ $step->{after} };
}

sub is_ready { return $_[0]{state} eq 'waiting' && $_[0]{step}{has_turn} }

sub start_attempt
{
	my ($job) = @_;
	$job->{state} = 'running';
	$job->{attempt}++;
	$job->{left}--;
	return;
}

sub end_attempt
{
	my ($job) = @_;
	my $fails = $job->{fails} >> ($job->{attempt} - 1) & 1;
	$job->{state} = !$fails ? 'succeeded' : $job->{left} ? 'waiting' : 'failed';
	$job->{effects}++ unless $fails;
	return;
}

sub give_turns
{
	my ($run) = @_;
	for my $step (steps_of($run))
	{
		@$step{qw(has_turn again)} = (0, 1) if $step->{always} && $step->{has_turn} && !front_has_ended($step);
		for my $job (grep { $step->{again} && is_final(job_state($_)) || job_state($_) eq 'skipped' } jobs_of($step))
		{
			@$job{qw(state left)} = ('waiting', $step->{max_attempts});
		}
		$step->{again} &&= any { $_->{state} eq 'running' } jobs_of($step);
		$step->{has_turn} ||= !$step->{again} && !is_doomed($step) && front_has_ended($step)
		  && declarer_of($step)->{state} eq 'succeeded';
	}
	return;
}

sub settle
{
	my ($run) = @_;
	while (1)
	{
		give_turns($run);
		my ($job) = grep { is_ready($_) && !$_->{step}{queue} } jobs_of(steps_of($run)) or last;
		start_attempt($job);
		end_attempt($job);
	}
	my $state = run_state($run);
	$run->{pages}++ if $run->{is_open} && $state eq 'failed';
	$run->{is_open} = $state eq 'running';
	return;
}

sub cancel
{
	my @jobs = @_;
	my @unfinished = grep { !is_final(job_state($_)) } @jobs;
	$_->{state} = 'cancelled' for @unfinished;
	return scalar @unfinished;
}

sub retry
{
	my ($run, @jobs) = @_;
	my @retried = grep { $_->{state} =~ /^(failed|cancelled)$/ } @jobs;
	@$_{qw(state left)} = ('waiting', 1) for @retried;
	$run->{is_open} ||= @retried;
	return scalar @retried;
}

# Does something to the model. Returns a query that does the same, and what that must give.
sub act
{
	my ($run, $action) = @_;
	my @jobs = jobs_of(steps_of($run));
	my $job = pick(@jobs) // return;
	my $id_of = sub { "job($run->{number}, '$_[0]{step}{name}', $_[0]{n})" };
	my $first = "(SELECT id FROM firsts WHERE graph = $run->{number})";
	my $result = sub { $seen{$action}++ if $_[0]; $_[0] ? 't' : 'f' };

	return "recur.cancel(@{[ $id_of->($job) ]})", $result->(cancel($job)) if $action eq 'cancel a job';
	return "recur.cancel($first)", $result->(cancel(grep { !$_->{step}{always} } @jobs)) if $action eq 'cancel a run';
	if ($action eq 'retry a job')
	{
		$job = pick($job, (grep { $_->{state} =~ /^(failed|cancelled)$/ } @jobs) x 3);
		return "recur.retry(@{[ $id_of->($job) ]})", $result->(retry($run, $job));
	}
	if ($action eq 'retry a run')
	{
		my @failed = grep { $_->{state} eq 'failed' } @jobs;
		return "recur.retry($first)", $result->(retry($run, @failed ? @failed : @jobs));
	}
	$job = pick(grep { is_ready($_) || $_->{state} eq 'running' } @jobs) // return;
	if ($job->{state} eq 'running')
	{
		end_attempt($job);
		return "finish(@{[ $id_of->($job) ]})", $result->(1);
	}
	my @ready = grep { is_ready($_) } jobs_of($job->{step});
	start_attempt($_) for @ready;
	return "count(*) FROM recur.claim('$run->{number} $job->{step}{name}', 10, '1 hour')", scalar @ready;
}

sub describe
{
	my ($run) = @_;
	my @steps = steps_of($run);
	my @jobs = jobs_of(@steps);
	my $failed = grep { $_->{state} eq 'failed' } @jobs;
	$seen{ 'a run that is ' . run_state($run) }++;
	$seen{ 'an empty step that is ' . step_state($_) }++ for grep { !jobs_of($_) } @steps;
	$seen{'a skipped job'}++ if any { job_state($_) eq 'skipped' } @jobs;
	$seen{'an always step that ran again'}++ if any { $_->{effects} > 1 } @jobs;
	$seen{'a step from a step'}++ if any { $_->{parent} && $_->{has_turn} } @steps;
	return map { "$run->{number} $_" } join(' ', 'run', run_state($run), 1 + @jobs, $failed, $run->{pages}),
	  (map { "$_->{name} " . step_state($_) } @steps),
	  map { join ' ', "$_->{step}{name}.$_->{n}", job_state($_), is_ready($_) ? 'ready' : (), @$_{qw(attempt effects)} } @jobs;
}

# The server.

my $node = start_node('main', conf => [ 'log_min_messages = fatal', 'log_min_error_statement = panic' ]);
sql($node, <<'SQL');
CREATE TABLE plan (graph int, ordinal serial, name text, parent text, after text[], always boolean, queue boolean,
	fans_out boolean, max_attempts int, payloads jsonb[], PRIMARY KEY (graph, name));
CREATE TABLE firsts (graph int PRIMARY KEY, id bigint);
CREATE TABLE effects (job bigint, run bigint, step text, is_early boolean);
CREATE INDEX ON effects (job);
CREATE INDEX ON recur.jobs (run_id);
CREATE TABLE pages (run bigint);
CREATE PROCEDURE page(payload jsonb) LANGUAGE sql AS $$ INSERT INTO pages VALUES ((payload->'run_id')::bigint) $$;

CREATE FUNCTION job(graph int, step text, n int) RETURNS bigint RETURN (
	SELECT j.id FROM firsts f JOIN recur.jobs j ON run_id = f.id
	WHERE f.graph = job.graph AND j.step = job.step AND (payload->'n')::int = n);
CREATE FUNCTION fails(job recur.jobs) RETURNS boolean RETURN (job.payload->'fails')::int >> (job.attempt - 1) & 1 = 1;

CREATE FUNCTION finish(job_id bigint) RETURNS boolean LANGUAGE sql AS $$
	INSERT INTO effects SELECT id FROM recur.jobs j WHERE id = job_id AND NOT fails(j);
	SELECT CASE WHEN fails(j) THEN recur.fail(id, attempt, 'planned') ELSE recur.complete(id, attempt) END
	FROM recur.jobs j WHERE id = job_id $$;

CREATE PROCEDURE work(given jsonb) LANGUAGE plpgsql AS $$
DECLARE
	me recur.jobs := recur.current_job();
	p plan;
BEGIN
	INSERT INTO effects SELECT me.id, me.run_id, me.step, EXISTS (
		SELECT FROM recur.steps s JOIN recur.jobs front ON front.run_id = s.run_id AND front.step = ANY (s.after)
		WHERE s.run_id = me.run_id AND s.name = me.step
		  AND CASE WHEN s.always THEN front.finished_at IS NULL ELSE NOT EXISTS (SELECT FROM effects WHERE job = front.id) END);
	FOR p IN SELECT * FROM plan
		WHERE graph = (given->'graph')::int AND parent IS NOT DISTINCT FROM me.step AND given->'n' = '1' ORDER BY ordinal
	LOOP
		EXECUTE format('SELECT recur.step($1, after => $2, always => $3, max_attempts => $4, handler => $5, queue => $6, %s)',
			CASE WHEN p.fans_out THEN 'for_each => $7' ELSE 'payload => $7[1]' END)
		USING p.name, p.after, p.always, p.max_attempts, CASE WHEN NOT p.queue THEN 'work' END,
			CASE WHEN p.queue THEN p.graph || ' ' || p.name END, p.payloads;
	END LOOP;
	IF fails(me) THEN
		RAISE 'planned';
	END IF;
END $$;

CREATE VIEW description AS
SELECT concat_ws(' ', graph, 'run', state, jobs, failed_jobs, (SELECT count(*) FROM pages WHERE run = id))
FROM firsts JOIN recur.runs USING (id)
UNION ALL
SELECT concat_ws(' ', graph, name, state) FROM firsts JOIN recur.steps ON run_id = id
UNION ALL
SELECT concat_ws(' ', graph, step || '.' || (payload->>'n'), state, CASE WHEN state = 'pending' AND NOT held THEN 'ready' END,
	attempt, (SELECT count(*) FROM effects WHERE job = j.id))
FROM firsts f JOIN recur.jobs j ON run_id = f.id;
SQL

my @runs = map { random_graph($_) } 1 .. $ENV{RECUR_GRAPHS} // 60;
my $script = '';
for my $run (@runs)
{
	my $number = $run->{number};
	for my $step (@{ $run->{steps} })
	{
		$script .= sprintf q{INSERT INTO plan VALUES (%d, DEFAULT, '%s', %s, '{%s}', '%d', '%d', '%d', %d, ARRAY[%s]::jsonb[]);},
		  $number, $step->{name}, $step->{parent} ? "'$step->{parent}{name}'" : 'NULL',
		  join(',', map { $_->{name} } @{ $step->{after} }), @$step{qw(always queue)}, defined $step->{width} ? 1 : 0,
		  $step->{max_attempts}, join ',', map { qq('{"graph": $number, "n": $_->{n}, "fails": $_->{fails}}') } jobs_of($step);
	}
	my $work = qq(handler => 'work', payload => '{"graph": $number, "n": 1, "fails": @{[ pick(0, 0, 1) ]}}',
		retry_delay => '0', on_failure => 'page');
	$script .= $number % 2
	  ? "INSERT INTO firsts SELECT $number, recur.enqueue($work);\n"
	  : "SELECT recur.schedule('$number', '0 0 1 1 *', $work, starts_at => '2999-01-01');
		INSERT INTO firsts SELECT $number, recur.trigger_now('$number');\n";
}
sql($node, $script);

my @history;

sub agrees
{
	my ($when) = @_;
	settle($_) for @runs;
	wait_until(
		$node, q{
		SELECT NOT EXISTS (SELECT FROM recur.jobs WHERE queue IS NULL AND finished_at IS NULL AND NOT held)
		   AND NOT EXISTS (SELECT FROM recur.requests)});
	my %surplus;
	$surplus{$_}++ for split /\n/, sql($node, 'TABLE description');
	$surplus{$_}-- for map { describe($_) } @runs;
	my @differences = map { ($surplus{$_} > 0 ? 'server' : 'model') . ": $_" } grep { $surplus{$_} } sort keys %surplus;
	return 1 if is(join("\n", @differences), '', "$when, the server agrees with the model");
	my ($graph) = $differences[0] =~ /(\d+)/;
	diag join "\n", "seed $seed", sql($node, "SELECT * FROM plan WHERE graph = $graph ORDER BY ordinal"),
	  @{ $history[$graph] // [] };
	return 0;
}

sub play_round
{
	my ($round, @actions) = @_;
	my (@queries, @expected);
	for my $run (@runs)
	{
		my ($query, $result) = act($run, pick(@actions)) or next;
		push @queries, "SELECT $run->{number}, $query;";
		push @expected, "$run->{number}|$result";
		push @{ $history[ $run->{number} ] }, $query;
	}
	is(sql($node, join "\n", @queries), join("\n", @expected), "round $round: each call returns what it should");
	return agrees("after round $round");
}

my @actions = (('work') x 6, 'cancel a job', 'cancel a run', ('retry a job', 'retry a run') x 2);
my $round = 0;
my $is_right = agrees('at the start');
$is_right = play_round(++$round, @actions) while $is_right && $round < 16;
$is_right = play_round(++$round, 'work') while $is_right && any { $_->{is_open} } @runs;

is(sql($node, 'SELECT count(*) > 0, count(*) FILTER (WHERE is_early) FROM effects'), 't|0', 'no step ran early');
is(sql($node, q{SELECT count(*) FROM recur.runs WHERE state = 'running'}), 0, 'no run is left unfinished');
ok($seen{$_}, "the graphs covered: $_")
  for 'cancel a job', 'cancel a run', 'retry a job', 'retry a run', 'a skipped job', 'an always step that ran again',
  'a step from a step', (map { "a run that is $_" } qw(succeeded failed cancelled)),
  map { "an empty step that is $_" } qw(pending succeeded skipped);

done_testing();
