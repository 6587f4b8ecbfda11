# A library that defines a setting frees its placeholder, also if the library then fails to load.
# A write to that memory shows only with scripts/test --valgrind.
# Packages: postgresql-plperl-PGVERSION
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

plan skip_all => 'PL/Perl is not installed' unless library_is_installed('plperl');

my $node = start_node('main', conf => [ 'recur.max_executors = 1', q{plperl.on_init = 'die'} ]);
my $set = 'SET plperl.use_strict = on';
my @ids = split /\n/, sql(
	$node, qq{
	CREATE TABLE seen (pid int, value text);
	SELECT recur.enqueue(command, max_attempts => 1) FROM unnest(ARRAY[
		\$\$$set; INSERT INTO seen VALUES (pg_backend_pid())\$\$,
		\$\$$set; LOAD 'plperl'\$\$,
		\$\$$set\$\$,
		\$\$INSERT INTO seen SELECT pg_backend_pid(), current_setting('plperl.use_strict')\$\$]) command});

is(join(', ', map { outcome($node, $_) } @ids), 'succeeded, failed 38000, succeeded, succeeded', 'only the load fails');
is(sql($node, 'SELECT count(DISTINCT pid), max(value) FROM seen'), '1|off', 'and the executor goes on with the real setting');

done_testing();
