# The pgTAP example of docs/testing.md passes under pg_prove, on a server with no workers.
# Packages: postgresql-PGVERSION-pgtap libtap-parser-sourcehandler-pgtap-perl
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', preload => 0);
plan skip_all => 'pgTAP is not installed'
  unless sql($node, q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pgtap'});

my $page = slurp_file(($ENV{RECUR_SOURCE_DIR} // '.') . '/docs/testing.md');
my ($setup) = $page =~ /<!-- setup:(.*)-->/;
my ($migration, undef, $example) = $page =~ /^```sql\n(.*?)^```/msg;
my $file = PostgreSQL::Test::Utils::tempdir() . '/billing.sql';
append_to_file($file, $example);
sql($node, "$setup; $migration");

my @pg_prove = ('pg_prove', '--host', $node->host, '--port', $node->port, '--dbname', 'postgres', $file);
my ($report, $errors) = run_command(\@pg_prove);
like($report, qr/Tests=2,.*Result: PASS/s, 'the example passes') or diag $errors;
is(sql($node, 'SELECT (SELECT count(*) FROM invoices) + count(*) FROM recur.jobs'), 0, 'and leaves nothing');

sql($node, q{SELECT recur.alter_schedule('billing', time_zone => 'UTC')});
($report) = run_command(\@pg_prove);
like($report, qr/Failed test:\s+2\n.*Result: FAIL/s, 'it fails once the job bills the wrong hours');

done_testing();
