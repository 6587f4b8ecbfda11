# pg_cron's own regression suite, on the alias. RECUR_PG_CRON_REPOSITORY names a git repository of
# pg_cron, which the server's user can read.
#
# An answer is a statement's rows, or the first line of its error. Ids are translated both ways.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use CronAlias;
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $repository = $ENV{RECUR_PG_CRON_REPOSITORY} or plan skip_all => 'RECUR_PG_CRON_REPOSITORY is not set';
my $node = new_alias_node('main', conf => 'recur.enabled = off') or plan skip_all => 'this server cannot be pointed at other extension files';
$node->start;

# The rows of "What still differs" in docs/pg_cron.md that the suite meets: a statement, and our answer.
my @differences = (
	[ qr/repeat\('a', 1000\)/, qr/^ERROR:  invalid schedule: a{100}\.\.\.$/ ],
	[ qr{\*/60 }, qr/^\d+$/ ],
	[ qr/schedule_in_database.*anotheruser/, qr/^ERROR:  must be superuser to create a job for another role$/ ],
	[ qr/^drop user/, qr/^ERROR:  role .* cannot be dropped because some objects depend on it$/ ]);

sub lines_of
{
	my ($text, $error) = run_command([ 'git', "--git-dir=$repository", 'show', "HEAD:$_[0]" ]);
	die $error if $error;
	return map { s/\s+$//r } grep { /\S/ && !/^--( |$)/ } split /\n/, $text;
}

sub answer_in
{
	my @lines = @_;
	my ($error) = grep { /^ERROR:/ } @lines;
	return $error // join "\n", grep { /\S/ } map { s/^\s+|\s+$//gr =~ s/ *\| */|/gr } @lines;
}

# The expected output echoes each line of the script, and the answer follows its statement.
my @script = lines_of('sql/pg_cron-test.sql');
my @output = lines_of('expected/pg_cron-test.out');
my $session = open_session($node);
$session->query_safe('SET client_min_messages = error');
my (%our_id, %their_id);
my ($statement, $total, $same) = ('', 0, 0);
while (@script)
{
	$statement .= shift(@script) . ' ';
	shift @output;
	next unless $statement =~ /; $/;
	my @printed;
	push @printed, shift @output while @output && (!@script || $output[0] ne $script[0]);
	@printed = @printed[ 2 .. $#printed - 1 ] if @printed && $printed[-1] =~ /^\(\d+ rows?\)$/;
	my $expected = answer_in(grep { !/^NOTICE:/ } @printed);

	$session->{stderr} = '';
	my ($rows) = $session->query($statement =~ s/(unschedule\(|alter_job\(|job_id:=|jobid=)(\d+)/$1$our_id{$2}/r);
	my $got = answer_in(split /\n/, $rows . "\n" . $session->{stderr} =~ s/^psql:\S* //gmr);
	if ($statement =~ /^SELECT cron\.schedule/i && "$got $expected" =~ /^\d+ \d+$/)
	{
		$our_id{$expected} //= $got;
		$their_id{$got} //= $expected;
	}
	$got =~ s/(^|Job )(\d+)(?=$|\|| )/$1 . ($their_id{$2} \/\/ $2)/gme unless $statement =~ /extversion/;
	%our_id = %their_id = () if $statement =~ /^DROP EXTENSION/i;

	$total++;
	$same++ if $got eq $expected;
	if (my ($known) = grep { $statement =~ $_->[0] } @differences)
	{
		like($got, $known->[1], "differs as documented: $statement");
		# So that the difference does not also show in every later listing.
		$session->query("SELECT cron.unschedule($got)") if $got =~ /^\d+$/;
	}
	else
	{
		is($got, $expected, $statement);
	}
	$statement = '';
}
$session->quit;
diag "$same of $total statements get the same answer";

done_testing();
