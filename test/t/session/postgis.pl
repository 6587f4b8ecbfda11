# Jobs that use PostGIS and its companions share an executor.
# Packages: postgresql-PGVERSION-postgis-3
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

plan skip_all => 'PostGIS is not installed' unless library_is_installed('postgis-3');

my $node = start_node('main', conf => 'recur.max_executors = 1');
my %uses = (
	postgis => q{ST_Area(ST_Buffer(ST_Point(0, 0), 1))},
	postgis_raster => q{ST_Width(ST_MakeEmptyRaster(2, 2, 0, 0, 1))},
	postgis_sfcgal => q{postgis_sfcgal_version()},
	postgis_topology => q{topology.GetNodeByPoint('map', ST_Point(0, 0), 1)});
delete @uses{ grep { !library_is_installed("$_-3") } keys %uses };
sql($node, "CREATE EXTENSION $_") for sort keys %uses;
sql($node, q{SELECT topology.CreateTopology('map')}) if $uses{postgis_topology};
sql($node, 'CREATE TABLE seen (pid int, value text)');

sql($node, join '', 'BEGIN;', (map { "SELECT recur.enqueue(\$\$INSERT INTO seen SELECT pg_backend_pid(), $_\$\$);" } (values %uses) x 2), 'COMMIT');
wait_for_value($node, 'SELECT count(value) FROM seen', 2 * keys %uses, 'each job has run');
is(sql($node, 'SELECT count(DISTINCT pid) FROM seen'), 1, 'in the same executor');

done_testing();
