# Follows the manual's links, and runs every ```sql block: each page in order, in one superuser session
# of a new server. A page that creates pg_recur_http has the workers off, so that nothing is sent.
#
# A comment on the line before a block changes that:
#     <!-- not run: why -->      leaves it out
#     <!-- needs pg_cron -->     runs it with pg_cron, where that is installed
#     <!-- fails -->             its last statement must raise an error
# A one-line <!-- setup: SQL --> anywhere runs SQL that the reader need not see.
#
# Packages: postgresql-PGVERSION-cron
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $have_pg_cron = library_is_installed('pg_cron');

# Turns a page into a psql script with the same line numbers, so that errors point into the page.
# Returns the script and the page's blocks.
sub parse_page
{
	my ($page) = @_;
	my (@script, @blocks, $block);
	my $comment = '';
	for my $line (split /\r?\n/, slurp_file($page))
	{
		my $number = @script + 1;
		my $sql = '';
		if ($block && $line =~ /^\s*```\s*$/)
		{
			# The semicolon ends a statement that lacks one, but would also reset ERROR.
			$sql = ($block->{fails} ? '' : ';')
			  . "\\echo block $block->{line} error :ERROR \\set ON_ERROR_STOP on"
			  unless $block->{skip};
			undef $block;
		}
		elsif ($block)
		{
			$sql = $line unless $block->{skip};
		}
		elsif ($line =~ /^\s*```\s*sql\b/i)
		{
			push @blocks, $block = new_block($page, $number, $comment);
			$sql = '\set ON_ERROR_STOP off' if $block->{fails};
		}
		elsif ($line =~ /^\s*<!--\s*setup:(.*)-->\s*$/)
		{
			$sql = "$1;";
		}
		$comment = $line =~ /^\s*<!--\s*(.*?)\s*-->\s*$/ ? $1 : '' if $line =~ /\S/;
		push @script, $sql;
	}
	die "$page:$block->{line}: the block is never closed\n" if $block;
	return join("\n", @script, ''), @blocks;
}

sub new_block
{
	my ($page, $line, $comment) = @_;
	my %block = (line => $line);
	if ($comment =~ /^not run:\s*(\S.*)/i) { $block{skip} = $1 }
	elsif ($comment =~ /^needs pg_cron$/i)
	{
		if   ($have_pg_cron) { $block{pg_cron} = 1 }
		else                 { $block{skip} = 'pg_cron is not installed' }
	}
	elsif ($comment =~ /^fails\b/i) { $block{fails} = 1 }
	elsif ($comment ne '' && $comment !~ /^setup:/)
	{
		die "$page:$line: unknown comment \"$comment\" before the block\n";
	}
	return \%block;
}

sub creates_extension
{
	my ($script, $name) = @_;
	return scalar $script =~ /^\s*CREATE\s+EXTENSION\s+(IF\s+NOT\s+EXISTS\s+)?$name\b/im;
}

sub run_script
{
	my ($page, $script, $with_pg_cron) = @_;
	my $node = start_node(
		$page =~ s/\W/_/gr,
		extension => creates_extension($script, 'pg_recur') ? 0 : 1,
		conf => [
			'wal_level = logical',
			$with_pg_cron ? 'cron.use_background_workers = on' : (),
			creates_extension($script, 'pg_recur_http') ? 'recur.enabled = off' : ()
		],
		preload => $with_pg_cron ? 'pg_recur,pg_cron' : 'pg_recur');
	$node->safe_psql('postgres', 'CREATE EXTENSION pg_cron')
	  if $with_pg_cron && !creates_extension($script, 'pg_cron');
	my (undef, $output, $errors) =
	  $node->psql('postgres', $script, timeout => $PostgreSQL::Test::Utils::timeout_default);
	$node->stop('immediate');
	return $output, $errors =~ s/^psql:<stdin>/$page/gmr;
}

sub prose_of { return slurp_file($_[0]) =~ s/^\s*```.*?^\s*```//gmsr }

# Headings become anchors as on GitHub.
sub has_anchor
{
	my ($page, $anchor) = @_;
	return grep { $anchor eq lc($_) =~ s/[^\w -]//gr =~ tr/ /-/r } prose_of($page) =~ /^#+ (.*)$/mg;
}

sub is_broken_link
{
	my ($page, $link) = @_;
	my ($path, $anchor) = split /#/, $link;
	my $target = $path eq '' ? $page : dirname($page) . "/$path";
	return !-e $target || (defined $anchor && !has_anchor($target, $anchor));
}

chdir($ENV{RECUR_SOURCE_DIR} // '.') or die "cannot enter the source tree: $!";
for my $page (glob '*.md docs/*.md')
{
	my @links = grep { !/^https?:/ } prose_of($page) =~ /\]\(([^)\s]+)\)/g;
	is(join(' ', grep { is_broken_link($page, $_) } @links), '', "the links of $page work");
}

for my $page (glob 'README*.md docs/*.md')
{
	my ($script, @blocks) = parse_page($page);
	my @runnable = grep { !$_->{skip} } @blocks;
	Test::More->builder->skip("$page:$_->{line}: $_->{skip}") for grep { $_->{skip} } @blocks;
	next unless @runnable;

	my ($output, $errors) = run_script($page, $script, scalar grep { $_->{pg_cron} } @runnable);
	for my $block (@runnable)
	{
		my $error = $block->{fails} ? 'true' : 'false';
		next if ok(scalar $output =~ /^block $block->{line} error $error$/m,
			"$page:$block->{line} " . ($block->{fails} ? 'fails as it says' : 'runs'));
		diag $errors;
		last;
	}
}

done_testing();
