# asyncpg reads whole rows only in binary form, and knows that form only for built-in types.
# Packages: python3-asyncpg
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, 'app');
sql_as($node, 'app', q{SELECT recur.enqueue(queue => 'q') FROM generate_series(1, 3)});

my ($output, $errors) = run_command([ '/usr/bin/python3', '-c', <<'PYTHON', $node->host, $node->port ]);
import asyncio, sys, asyncpg

async def main():
    connection = await asyncpg.connect(host=sys.argv[1], port=sys.argv[2], user="app", database="postgres")
    print((await connection.fetchrow("SELECT * FROM recur.claim('q')"))["owner"])
    await connection.set_builtin_type_codec("role", schema="recur", codec_name="text")
    print((await connection.fetchval("SELECT recur.claim('q')"))["owner"])

asyncio.run(main())
PYTHON
is($errors, '', 'asyncpg raises nothing');
is($output, "app\napp", 'it reads a job as columns, and as one value once it is told that recur.role is text');

$node->stop;
done_testing();
