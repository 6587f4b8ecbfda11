# status and health() on a schedule whose jobs a companion extension has to send. No job becomes due for it here.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

plan skip_all => 'pg_recur_http is not installed' unless library_is_installed('pg_recur_http');
my $node = start_node('main', conf => 'recur.enabled = off');

sub seen
{
	return sql($node, q{
		SELECT string_agg(concat_ws(': ', verdict, error), ', ' ORDER BY name) FROM recur.status;
		SELECT string_agg(name, ' ' ORDER BY name) FROM recur.health() WHERE NOT ok AND name <> 'enabled'});
}

sub remedy_for_lag_of
{
	my ($queue) = @_;
	return sql($node, qq{
		BEGIN;
		SELECT recur.enqueue(queue => '$queue', run_at => now() - interval '1 hour') \\gset
		SELECT remedy FROM recur.health() WHERE name = 'queue_lag';
		ROLLBACK});
}

sql($node, q{
	SELECT recur.schedule(queue, '0 0 1 1 *', queue => queue, starts_at => '2090-01-01') FROM unnest('{http:api, tenant:7}'::text[]) queue});
is(seen(), qq{failing: extension "pg_recur_http" is missing, ok\ncompanions}, 'without the extension');
like(remedy_for_lag_of('http:api'), qr/^An extension sends/, 'no outside worker is asked for');

sql($node, 'CREATE EXTENSION pg_recur_http');
like(seen(), qr/^failing: .*"api".*, ok\nhttp_servers unstartable_schedules$/, 'without the server');

sql($node, q{CREATE SERVER api FOREIGN DATA WRAPPER recur_http OPTIONS (url 'https://api.invalid')});
is(seen(), "ok, ok\n", 'with both');
like(remedy_for_lag_of('http:api'), qr/^An extension sends/, 'nor is one then');
like(remedy_for_lag_of('tenant:7'), qr/^Start more workers/, 'as it is for another queue with a colon');

done_testing();
