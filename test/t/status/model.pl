# Random histories, against a plain model of the work that a schedule has left. A schedule reads ok only if the
# model has none, and failing exactly when it has some that has failed or was dropped.
#
# The schedules are daily, this test is their only worker, and libfaketime makes the days pass. The model is told
# only which jobs there are and how they end. RECUR_SEED and RECUR_ROUNDS choose other histories.
#
# Packages: faketime
# Versions: one
use strict;
use warnings FATAL => 'all';

use List::Util qw(any);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my ($libfaketime) = glob '/usr/lib{,64,/*}/faketime/libfaketime.so.[1]';
plan skip_all => 'libfaketime is not installed' unless $libfaketime;

my $seed = $ENV{RECUR_SEED} // 1;
srand $seed;

my $node = new_node('main', conf => [ 'recur.enabled = off', q{recur.retention = '2d'}, 'autovacuum = off' ]);
my $clock_file = $node->basedir . '/clock';

# Day 0 is 2030-01-01. The clock reads about noon, far from the occurrences at midnight.
my $today = 0;
my $start = 1893499200 - time;

sub pass_days
{
	$today += $_[0];
	append_to_file("$clock_file.new", sprintf("%+d\n", $start + $today * 86400));
	rename "$clock_file.new", $clock_file or die "could not rename $clock_file.new: $!";
	return;
}

pass_days(0);
{
	local @ENV{qw(LD_PRELOAD FAKETIME_TIMESTAMP_FILE FAKETIME_NO_CACHE FAKETIME_DONT_FAKE_MONOTONIC)} =
	  ($libfaketime, $clock_file, 1, 1);
	$node->start;
}
my $session = open_session($node);
$session->query_safe('CREATE EXTENSION pg_recur; SET recur.enabled = on; SET client_min_messages = error');

sub rows_of { return map { [ split /\|/, $_, -1 ] } split /\n/, $session->query_safe($_[0]) }
sub pick    { return $_[ rand @_ ] }

my (%schedules, %seen);
for my $catch_up (qw(backfill skip coalesce))
{
	for my $overlap (qw(wait allow), $catch_up eq 'backfill' ? qw(wait allow) : 'forbid')
	{
		my $name = "$catch_up $overlap " . keys %schedules;
		my $more = ('max_attempts => 1', 'max_attempts => 2', q{max_attempts => 1, expires_after => '3 days', retention => '1 hour'})
		  [ keys(%schedules) % 3 ];
		$session->query_safe(
			"SELECT recur.schedule('$name', '0 0 * * *', queue => '$name', catch_up => '$catch_up', overlap => '$overlap',
			                       max_backfill => 3, retry_delay => '0', $more)");
		$schedules{$name} = { name => $name, backfills => $catch_up eq 'backfill', jobs => {}, dropped => {}, decided => 0 };
	}
}

sub jobs_of     { return @{ $_[0]{jobs} }{ sort { $a <=> $b } keys %{ $_[0]{jobs} } } }
sub has_failed  { return $_[0]{state} =~ /failed|expired/ }
sub has_not_ended { return $_[0]{state} =~ /pending|running/ }

# The model. A job has a day, and is an original, a rerun or from trigger_now.
sub follow_job
{
	my ($schedule, $job) = @_;
	$job->{is_open} = 1 if has_failed($job);
	$seen{ $job->{state} }++;
	return unless $job->{state} eq 'succeeded';

	$seen{'closed by its own success'}++ if delete $job->{is_open};
	for my $failure (grep { $_->{is_open} } jobs_of($schedule))
	{
		my $makes_up = $schedule->{backfills} ? $failure->{day} == $job->{day} && $job->{kind} ne 'trigger'
		  :                                     $failure->{day} <= $job->{day};
		delete $failure->{is_open} if $makes_up;
		$seen{ ($makes_up ? 'closed by' : 'left open by') . ' another under ' . ($schedule->{backfills} ? 'backfill' : 'the rest') }++;
	}
	$seen{'a dropped day is rerun'}++ if $job->{kind} eq 'rerun' && delete $schedule->{dropped}{ $job->{day} };
	return;
}

# Under backfill, a day that has been passed and has no job was dropped.
sub follow_days
{
	my ($schedule, $decided) = @_;
	for my $day ($schedule->{decided} + 1 .. $decided)
	{
		$schedule->{dropped}{$day} = $today
		  if $schedule->{backfills} && !any { $_->{day} == $day && $_->{kind} eq 'original' } jobs_of($schedule);
	}
	$schedule->{decided} = $decided;
	my $dropped = $schedule->{dropped};
	$seen{'a dropped day lapses'}++, delete $dropped->{$_} for grep { $dropped->{$_} + 7 <= $today } keys %$dropped;
	return;
}

# What is wrong with a verdict, if anything.
sub fault_in
{
	my ($schedule, $verdict, $job_id, $open_failures) = @_;
	my @jobs = jobs_of($schedule);
	my @open = grep { $_->{is_open} } @jobs;
	my @erring = grep { has_not_ended($_) && $_->{has_erred} } @jobs;
	my $is_behind = $schedule->{decided} < $today || any { $_->{state} eq 'pending' && $_->{since} < $today } @jobs;
	my $needs_person = @open || %{ $schedule->{dropped} };

	return 'retention has removed an open failure' if any { $_->{is_pruned} } @open;
	return 'the model has ' . @open . ' open failures' if $open_failures != @open;
	return 'job_id is not a failure' if @open && !any { $_->{id} == ($job_id || 0) } @open;
	return 'the model has work that needs a person' if $needs_person && $verdict ne 'failing';
	return 'the model has nothing that is failing' if $verdict eq 'failing' && !$needs_person && !@erring;
	return 'the model has work left' if $verdict eq 'ok' && ($schedule->{is_paused} || $is_behind);
	return 'the model has no work left' if $verdict eq 'late' && !$is_behind && !any { has_not_ended($_) } @jobs;
	return;
}

sub random_statement
{
	my ($schedule) = @_;
	my $name = $schedule->{name};
	my @jobs = grep { !$_->{is_pruned} } jobs_of($schedule);
	my @open = grep { $_->{is_open} } @jobs;
	my $job = pick(@open && rand() < 0.7 ? @open : @jobs) // { id => 0, day => 0 };
	my ($running) = grep { $_->{state} eq 'running' } @jobs;
	my $next = $running ? "recur.jobs WHERE id = $running->{id}" : "recur.claim('$name', lease => '10 years')";
	my $day = pick($job->{day}, sort keys %{ $schedule->{dropped} });
	my $victim = pick(grep { has_not_ended($_) } @jobs) // $job;

	if (rand() < ($schedule->{is_paused} ? 0.3 : 0.02))
	{
		return sprintf "SELECT recur.%s('$name')", ($schedule->{is_paused} ^= 1) ? 'pause' : 'resume';
	}
	return pick(
		("SELECT recur.complete(id, attempt) FROM $next") x 14,
		("SELECT recur.fail(id, attempt, 'broken') FROM $next") x 4,
		"SELECT id FROM $next",
		("SELECT recur.retry($job->{id})") x 2,
		("SELECT recur.mark_done($job->{id})") x 2,
		"SELECT recur.cancel($victim->{id})",
		"SELECT recur.trigger_now('$name')",
		("SELECT recur.rerun_days('$name', date '2030-01-01' + $day)") x ($day <= $schedule->{decided} ? 2 : 0));
}

# Tells the model what has become of the jobs. One statement can expire some and then complete another.
sub observe
{
	my %is_there;
	my @rows = rows_of(q{
		SELECT schedule_name, id, state, attempt, day - date '2030-01-01', last_error IS NOT NULL,
		       CASE WHEN NOT manual THEN 'original' WHEN period_end = scheduled_for THEN 'rerun' ELSE 'trigger' END
		FROM recur.jobs ORDER BY state = 'succeeded', id});
	for (@rows)
	{
		my ($name, $id, $state, $attempt, $day, $has_erred, $kind) = @$_;
		my $job = $schedules{$name}{jobs}{$id} //= { id => $id, day => $day, kind => $kind, state => '', attempt => 0 };
		$is_there{$id} = 1;
		next if "$job->{state} $job->{attempt}" eq "$state $attempt";
		@$job{qw(state attempt has_erred since)} = ($state, $attempt, $has_erred eq 't', $today);
		follow_job($schedules{$name}, $job);
	}
	$_->{is_pruned} = ++$seen{pruned} for grep { !$is_there{ $_->{id} } && !$_->{is_pruned} } map { jobs_of($_) } values %schedules;
	return;
}

$session->query_safe(q{
	PREPARE verdicts AS
	SELECT name, verdict, reason, job_id, open_failures, coalesce(last_due_at::date - date '2030-01-01', 0)
	FROM recur.status JOIN recur.stats USING (name) JOIN recur.schedules USING (name)});

my @faults;
for my $round (1 .. $ENV{RECUR_ROUNDS} // 250)
{
	# Mostly one day passes, and now and then the server has been down.
	pass_days(rand() < 0.15 ? 2 + int rand 5 : 1) if rand() < 0.2;
	my @statements = map { random_statement($schedules{$_}) } sort keys %schedules;
	$session->query_safe(join ";\n", 'SELECT recur.tick()', @statements, 'SELECT recur.tick()');
	observe();

	for (rows_of('EXECUTE verdicts'))
	{
		my ($name, $verdict, $reason, $job_id, $open_failures, $decided) = @$_;
		follow_days($schedules{$name}, $decided);
		$seen{$verdict}++;
		my $fault = fault_in($schedules{$name}, $verdict, $job_id, $open_failures) // next;
		push @faults, "round $round: \"$name\" reads $verdict ($reason), but $fault",
		  map { "@$_{qw(id kind day state)}" . ($_->{is_open} ? ' open' : '') } grep { !$_->{is_pruned} } jobs_of($schedules{$name});
	}
	next if $round % 10 && !@faults;
	my $is_done = !any { %{ $_->{dropped} } || any { $_->{is_open} } jobs_of($_) } values %schedules;
	push @faults, "round $round: health() disagrees"
	  if ($session->query_safe(q{SELECT ok FROM recur.health() WHERE name = 'open_failures'}) eq 't') != $is_done;
	last if @faults;
}
is(join("\n", @faults), '', "status agrees with the model for seed $seed");

note "$_: $seen{$_}" for sort keys %seen;
is_deeply(
	[ grep { !$seen{$_} } qw(ok failing late paused failed expired cancelled pruned), 'closed by its own success',
	  (map { ("closed by another under $_", "left open by another under $_") } 'backfill', 'the rest'),
	  'a dropped day is rerun', 'a dropped day lapses' ],
	[], 'the histories have had every case');

$session->quit;
done_testing();
