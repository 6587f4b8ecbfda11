# recur.report() in a real browser: users' text stays text, and the page fits a phone and follows dark mode.
# With RECUR_SCREENSHOTS set to a folder that the test's user can write to, it also leaves pictures there.
#
# Packages: chromium
# Versions: one
use strict;
use warnings FATAL => 'all';

use File::Spec;
use IPC::Run;
use JSON::PP;
use List::Util qw(first);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $chromium = first { -x } map { "$_/chromium" } File::Spec->path;
plan skip_all => 'chromium is not installed' unless $chromium;

my $node = start_node('main');
my $fixtures = ($ENV{RECUR_SOURCE_DIR} // '.') . '/test/fixtures';
my $folder = File::Spec->rel2abs(PostgreSQL::Test::Utils::tempdir());
my %pages;

sub browse
{
	my ($file, $scheme, @flags) = @_;
	my ($output, $errors);
	IPC::Run::run(
		[
			$chromium, qw(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
			  --disable-component-update --disable-sync --allow-file-access-from-files --hide-scrollbars),
			$> == 0 ? '--no-sandbox' : (),
			'--user-data-dir=' . File::Spec->rel2abs(PostgreSQL::Test::Utils::tempdir()),
			'--blink-settings=preferredColorScheme=' . ($scheme eq 'dark' ? 0 : 1),
			@flags, "file://$folder/$file"
		],
		'>', \$output, '2>', \$errors,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default)) or die "chromium failed: $errors";
	return $output;
}

sub save_report
{
	my ($name) = @_;
	append_to_file("$folder/$name.html", $pages{$name} = sql($node, 'SELECT recur.report()'));
	return;
}

sub settle
{
	return wait_until($node, 'SELECT count(*) = 0 FROM recur.jobs WHERE finished_at IS NULL AND queue IS NULL');
}

save_report('empty');
sql($node, slurp_file("$fixtures/report_history.sql"));
save_report('healthy');
sql($node, slurp_file("$fixtures/report_trouble.sql"));
settle();
save_report('failing');

# The same text as a schedule, step, limit, command, payload, error, hint and log line.
my $odd = q{"'><img src=x></title></pre>{{role}}&lt;} . 'W' x 50;
sql($node, qq{
	CREATE FUNCTION complain(words text) RETURNS void LANGUAGE plpgsql AS
	'BEGIN RAISE NOTICE ''%'', words; RAISE ''%'', words USING DETAIL = words, HINT = words; END';
	SELECT recur.set_limit(odd, 0), recur.enqueue(queue => 'q', limit_name => odd),
	       recur.schedule(odd, '0 0 1 1 *', format('SELECT recur.step(%L, %L)', odd, format('SELECT complain(%L)', odd)),
	                      max_attempts => 1),
	       recur.alter_schedule(odd, payload => to_jsonb(odd)), recur.trigger_now(odd)
	FROM (VALUES (\$odd\$$odd\$odd\$)) given (odd)});
settle();
save_report('odd');

# The report allows no script, so a page around it takes the measurements.
append_to_file(
	"$folder/measure.html",
	join('', map { qq{<iframe src="$_.html" name="$_" width="360"></iframe>} } sort keys %pages) . <<'HTML');
<pre></pre>
<script>
onload = () => {
  const seen = {};
  for (const frame of document.querySelectorAll('iframe')) {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    const brightness = colour => colour.match(/\d+/g).slice(0, 3).reduce((sum, part) => sum + +part, 0) / 3;
    seen[frame.name] = {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      background: brightness(getComputedStyle(page.body).backgroundColor),
      ink: brightness(getComputedStyle(page.body).color),
      outside: all('script, img, link, iframe, object, [src], [href]:not([href^="#"])').length,
      dangling: all('[href]').filter(link => !page.querySelector(link.getAttribute('href'))).length,
      marks: all('.timeline use').filter(mark => mark.getBoundingClientRect().width > 0).length,
      names: all('#timeline h3').map(name => name.textContent),
      errors: all('.error').map(error => error.firstChild.textContent.trim()),
    };
  }
  document.querySelector('pre').textContent = encodeURIComponent(JSON.stringify(seen));
};
</script>
HTML

for my $scheme (qw(light dark))
{
	my ($encoded) = browse('measure.html', $scheme, '--dump-dom') =~ /<pre>(.+?)<\/pre>/ or die 'nothing was measured';
	my $seen = decode_json($encoded =~ s/%(..)/chr hex $1/ger);
	for my $name (sort keys %pages)
	{
		my $page = $seen->{$name};
		is($page->{overflow}, 0, "$name, $scheme: fits a phone");
		is("$page->{outside} $page->{dangling}", '0 0', "$name, $scheme: refers to nothing but itself");
		cmp_ok(($page->{background} - $page->{ink}) * ($scheme eq 'dark' ? -1 : 1),
			'>', 150, "$name, $scheme: follows the colour scheme");
		next unless $ENV{RECUR_SCREENSHOTS};
		browse("$name.html", $scheme, "--window-size=$_,3000", "--screenshot=$ENV{RECUR_SCREENSHOTS}/$name-$scheme-$_.png")
		  for 390, 1100;
	}
	cmp_ok($seen->{healthy}{marks}, '>', 80, "$scheme: the timeline is drawn");
	is((grep { $_ eq $odd } @{ $seen->{odd}{names} }, @{ $seen->{odd}{errors} }), 2, "$scheme: a name and an error stay text");
}

done_testing();
