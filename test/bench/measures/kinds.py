"""Ways to run jobs other than the plain one, each beside plain jobs or beside a peer."""

from collections.abc import Callable
from functools import partial

import effects
from harness import Bench, expect
from results import BARE_QUEUE, GRAPHILE, PGBENCH, RATE, Row
from server import OWNER, Session
from systems import bare_queue, graphile, pg_recur, pgbench

PLAIN = "plain jobs"
ASYNCHRONOUS = {"synchronous_commit": "off"}

BATCH_HANDLER = """
CREATE FUNCTION effect(payloads jsonb[]) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO effects SELECT (payload->>'n')::int FROM unnest(payloads) payload;
END"""


def _beside_plain(bench: Bench, label: str, jobs: int, load: Callable[[Session, int], None],
                  target: float) -> Row:
    figures = bench.interleave([
        lambda: {PLAIN: pg_recur.drain_rate(bench.server, jobs)},
        lambda: {"ours": pg_recur.drain_rate(bench.server, jobs, load=load)}])
    return Row(label, RATE, figures["ours"], PLAIN, figures[PLAIN], target)


def executors(bench: Bench) -> list[Row]:
    jobs = bench.size(20_000, 1_000)

    def ours(count: int) -> dict[str, float]:
        settings = {"recur.max_executors": str(count), "max_worker_processes": "24"}
        return {str(count): pg_recur.drain_rate(bench.server, jobs, settings)}

    figures = bench.interleave([partial(ours, 4), partial(ours, 16)],
                               [lambda: {PGBENCH: pgbench.rate(bench.server, jobs, 16)}])
    label = "Drain with 16 executors"
    return [Row(label, RATE, figures["16"], "4 executors", figures["4"], 1.4),
            Row(f"{label}, and 16 clients", RATE, figures["16"], PGBENCH, figures[PGBENCH])]


def asynchronous(bench: Bench) -> list[Row]:
    jobs = bench.size(20_000, 1_000)
    figures = bench.interleave(
        [lambda: {"ours": pg_recur.drain_rate(bench.server, jobs, ASYNCHRONOUS)}],
        [lambda: {BARE_QUEUE: bare_queue.drain_rate(bench.server, jobs, ASYNCHRONOUS)}])
    return [Row("Drain with synchronous_commit = off", RATE, figures["ours"],
                BARE_QUEUE, figures[BARE_QUEUE], 1)]


def batch(bench: Bench) -> list[Row]:
    jobs, theirs = bench.size(100_000, 5_000), bench.size(10_000, 1_000)

    def load(session: Session, count: int) -> None:
        with session.another() as owner:
            owner.run(BATCH_HANDLER)
            owner.run("""
                SELECT count(recur.enqueue(handler => 'effect',
                                           payload => jsonb_build_object('n', n)))
                FROM generate_series(1, %s) n""", count)

    figures = bench.interleave(
        [lambda: {"ours": pg_recur.drain_rate(bench.server, jobs, load=load)}],
        [lambda: {PGBENCH: pgbench.rate(bench.server, theirs)},
         lambda: {GRAPHILE: graphile.drain_rate(bench.server, theirs, 4)}])
    label = "Drain with a batch handler"
    return [Row(label, RATE, figures["ours"], PGBENCH, figures[PGBENCH], 8),
            Row(label, RATE, figures["ours"], GRAPHILE, figures[GRAPHILE], 10)]


def sessions(bench: Bench) -> list[Row]:
    load = partial(pg_recur.enqueue,
                   command="SET LOCAL app.tenant = '%1$s'; INSERT INTO effects VALUES (%1$s)")
    return [_beside_plain(bench, "Jobs that each SET LOCAL app.tenant", bench.size(10_000, 500),
                          load, 0.5)]


def fanout(bench: Bench) -> list[Row]:
    jobs = bench.size(10_000, 1_000)

    def load(session: Session, count: int) -> None:
        with session.another() as owner:
            owner.run("""
                CREATE FUNCTION effect(n jsonb) RETURNS void LANGUAGE plpgsql
                AS 'BEGIN INSERT INTO effects VALUES (n::int); END'""")
            owner.run("SELECT recur.enqueue(%s)", f"""
                SELECT recur.step('all', handler => 'effect', for_each => ARRAY(
                    SELECT to_jsonb(n) FROM generate_series(1, {count}) n))""")

    def ours() -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session:
            load(session, jobs)
            last = max(effects.times(session, jobs))
            pg_recur.expect_succeeded(session, jobs + 1)
            # Releasing the step counts, and declaring it does not, as enqueuing does not.
            declared = session.value("""
                SELECT date_part('epoch', finished_at) FROM recur.jobs WHERE run_id IS NULL""")
            return {"ours": jobs / (last - declared)}

    figures = bench.interleave([lambda: {PLAIN: pg_recur.drain_rate(bench.server, jobs)}, ours])
    return [Row(f"A step of {jobs:,} jobs", RATE, figures["ours"], PLAIN, figures[PLAIN], 0.7)]


def blocked(bench: Bench) -> list[Row]:
    waiting = bench.size(100_000, 2_000)

    def load(session: Session, count: int) -> None:
        with session.another() as owner:
            owner.run("SELECT recur.set_limit('closed', max_running => 0)")
            owner.run("""
                SELECT count(recur.enqueue('SELECT 1', limit_name => 'closed'))
                FROM generate_series(1, %s)""", waiting)
        expect("blocked jobs", session.value(
            "SELECT count(*) FROM recur.jobs WHERE blocked_by = 'limit'"), waiting)
        pg_recur.enqueue(session, count)

    return [_beside_plain(bench, f"Drain beside {waiting:,} jobs that a limit blocks",
                          bench.size(10_000, 1_000), load, 0.8)]


def owners(bench: Bench) -> list[Row]:
    count = bench.size(200, 20)

    def load(session: Session, jobs: int) -> None:
        with session.connection.transaction():
            for n in range(1, jobs + 1):
                session.run(f"SET LOCAL ROLE tenant_{n % count}")
                session.run("SELECT recur.enqueue(%s)", effects.COMMAND % n)

    for n in range(count):
        bench.server.administer(f"CREATE ROLE tenant_{n} LOGIN IN ROLE {OWNER}")
    try:
        figures = bench.interleave(
            [lambda: {"ours": pg_recur.drain_rate(bench.server, count, load=load)}],
            [lambda: {PGBENCH: pgbench.rate(bench.server, 2 * count, reconnect=True)}])
        return [Row(f"One job each for {count} owners, to a connection for each", RATE,
                    figures["ours"], PGBENCH, figures[PGBENCH], 0.8)]
    finally:
        for n in range(count):
            bench.server.administer(f"DROP ROLE tenant_{n}")
