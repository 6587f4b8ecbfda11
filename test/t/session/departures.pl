# health() says why executors keep leaving, and shows a job that cannot be stopped.
# Packages: postgresql-plperl-PGVERSION
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 2');
add_roles($node, 'stranger');
sql($node, 'CREATE EXTENSION dblink; CREATE EXTENSION isn');

sub drain
{
	my ($command, $count) = @_;
	sql($node, "SELECT count(recur.enqueue(\$job\$$command\$job\$)) FROM generate_series(1, $count)");
	wait_until($node, q{SELECT bool_and(state = 'succeeded') FROM recur.jobs});
	return;
}

sub check { return "SELECT concat_ws(' ', ok, detail, remedy) FROM recur.health() WHERE name = '$_[0]'" }
my $departures = q{SELECT string_agg(concat_ws(' ', reason, name, count), ', ' ORDER BY reason) FROM recur.executor_departures()};

drain($_, 2) for 'SELECT dblink_get_connections()', 'CREATE TEMP TABLE s AS SELECT 1', 'SELECT 1';
wait_for_value($node, $departures, 'stateful_code dblink 2, temporary_table 2', 'departures are counted by reason');
is(sql_as($node, 'stranger', $departures), '', 'for those who may see the jobs');
is(sql($node, check('executor_restarts')), 't', 'a few are no trouble');

poll(sub { drain(q{SELECT isn_weak()}, 30); sql($node, check('executor_restarts')) ne 't' });
like(sql($node, check('executor_restarts')), qr/^f .* library isn,.* add isn to session_preload_libraries/, 'many are, with the library and the remedy');

$node->append_conf('postgresql.conf', q{session_preload_libraries = 'isn'});
$node->restart;
drain(q{SELECT isn_weak()}, 30);
is(sql($node, $departures), '', 'which helps');

SKIP:
{
	skip 'PL/Perl is not installed', 4 unless library_is_installed('plperl');
	my $release = PostgreSQL::Test::Utils::tempdir() . '/release';
	sql($node, 'CREATE EXTENSION plperlu');
	my $id = sql($node, qq{
		SELECT recur.schedule('loop', '0 0 1 1 *', starts_at => '2090-01-01', command => \$job\$
			DO LANGUAGE plperlu \$\$ elog(NOTICE, 'in'); select undef, undef, undef, 0.02 until -e '$release' \$\$ \$job\$) \\gset
		SELECT recur.trigger_now('loop')});
	wait_until($node, q{SELECT last_message = 'in' FROM recur.running});
	sql($node, "SELECT recur.cancel($id)");
	wait_until($node, q{SELECT NOT ok FROM recur.health() WHERE name = 'unstoppable_jobs'});
	like(sql($node, check('unstoppable_jobs')), qr/^f Job $id .* process \d+ .*--mode=immediate/, 'a loop in PL/Perl shows, with what to do');
	like(sql($node, 'SELECT verdict, reason, job_id, error FROM recur.status'), qr/^late\|its job does not stop\|$id\|process \d+ /, 'also in status');
	append_to_file($release, '');
	is(outcome($node, $id), 'cancelled 57014', 'it ends when that code returns');
	wait_for_value($node, check('unstoppable_jobs'), 't', 'and the row is well again');
}

done_testing();
