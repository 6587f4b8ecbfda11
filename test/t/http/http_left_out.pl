# Without libcurl, make builds and installs the rest, and says what it has left out.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use PostgreSQL::Test::Utils;
use Test::More;

my $makefile = abs_path($ENV{RECUR_SOURCE_DIR} // '.') . '/Makefile';
my @make = ('make', '-C', PostgreSQL::Test::Utils::tempdir(), "--file=$makefile", 'PG_CONFIG=pg_config');

# pkg-config then knows of ICU alone.
my $known = PostgreSQL::Test::Utils::tempdir();
my ($folder) = run_command([ 'pkg-config', '--variable=pcfiledir', 'icu-i18n' ]);
symlink("$folder/$_", "$known/$_") or die "cannot link $_: $!" for qw(icu-i18n.pc icu-uc.pc);
local @ENV{qw(PKG_CONFIG_LIBDIR PKG_CONFIG_PATH)} = ($known, '');

my ($plan, $errors) = run_command([ @make, '--dry-run', '--always-make', 'install' ]);
is($errors, '', 'make has no complaint');
like($plan, qr/-o pg_recur\.so /, 'it builds the core');
unlike($plan, qr{src/http/|pg_recur_http[.-]|-lcurl}, 'and nothing of pg_recur_http');
like($plan, qr/echo "pg_recur_http.* is left out.*libcurl4-openssl-dev/s, 'and says so');

done_testing();
