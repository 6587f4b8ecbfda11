"""How fast a backlog of jobs drains: inside the server and outside."""

from functools import partial

import effects
from harness import Bench
from results import BARE_QUEUE, GRAPHILE, PGBENCH, RATE, Row
from server import OWNER, Session
from systems import bare_queue, graphile, node, pg_recur, pgbench


def drain(bench: Bench) -> list[Row]:
    jobs = bench.size(10_000, 1_000)
    figures = bench.interleave(
        [lambda: {"ours": pg_recur.drain_rate(bench.server, jobs)}],
        [lambda: {PGBENCH: pgbench.rate(bench.server, jobs)},
         lambda: {BARE_QUEUE: bare_queue.drain_rate(bench.server, jobs, {})},
         lambda: {GRAPHILE: graphile.drain_rate(bench.server, jobs, 4)}])
    return [Row(f"Drain {jobs:,} jobs", RATE, figures["ours"], peer, figures[peer], target)
            for peer, target in ((PGBENCH, 0.85), (BARE_QUEUE, 1.1), (GRAPHILE, None))]


def _wal_position(session: Session) -> int:
    return int(session.value("SELECT pg_current_wal_insert_lsn() - '0/0'"))


def wal(bench: Bench) -> list[Row]:
    """From when the jobs are waiting until they have run."""
    jobs = bench.size(10_000, 1_000)
    settings = {"autovacuum": "off"}

    def ours() -> dict[str, float]:
        with pg_recur.fresh(bench.server, {**pg_recur.SETTINGS, **settings}) as session:
            with session.connection.transaction():
                session.run(f"SET LOCAL ROLE {OWNER}")
                session.run("""
                    SELECT count(recur.enqueue(format(%s, n))) FROM generate_series(1, %s) n""",
                            effects.COMMAND, jobs)
                before = _wal_position(session)
            effects.times(session, jobs)
            return {"ours": (_wal_position(session) - before) / jobs}

    def theirs() -> dict[str, float]:
        marks: list[int] = []
        with bare_queue.draining(bench.server, jobs, settings,
                                 lambda loaded: marks.append(_wal_position(loaded))) as session:
            effects.times(session, jobs)
            return {BARE_QUEUE: (_wal_position(session) - marks[0]) / jobs}

    figures = bench.interleave([ours], [theirs])
    return [Row("WAL for a job", "bytes", figures["ours"], BARE_QUEUE, figures[BARE_QUEUE], 1.25)]


def outside(bench: Bench) -> list[Row]:
    jobs = bench.size(5_000, 1_000)
    crews = {1: "1 worker", 4: "4 workers", 16: "16 workers"}

    def ours(name: str, workers: int, batch: int) -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session:
            pg_recur.enqueue_for_outside(session, jobs)
            with node.running("recur_worker.cjs", session, workers, batch):
                rate = effects.rate(session, jobs)
            pg_recur.expect_succeeded(session, jobs)
            return {name: rate}

    def theirs(workers: int) -> dict[str, float]:
        return {f"{GRAPHILE} {workers}": graphile.drain_rate(bench.server, jobs, workers)}

    figures = bench.interleave(
        [*(partial(ours, crews[n], n, node.LOCAL_QUEUE // n) for n in crews),
         partial(ours, "singly", 4, 1)],
        [partial(theirs, n) for n in crews])

    def row(workers: int, reference: str, series: str) -> Row:
        return Row(f"Outside the server, {crews[workers]}", RATE, figures[crews[workers]],
                   reference, figures[series], 1)

    return [*(row(n, GRAPHILE, f"{GRAPHILE} {n}") for n in crews),
            row(4, crews[1], crews[1]),
            row(16, crews[4], crews[4]),
            Row("Outside the server, 4 workers, 1 job a claim", RATE, figures["singly"],
                "in batches", figures[crews[4]])]
