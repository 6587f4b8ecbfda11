"""The cost of a job, from its schedule to its effect, in databases that hold much else."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import effects
from harness import Bench, expect, wait_until
from results import Row
from server import OWNER, Session
from systems import pg_recur

MOST_BACKFILL = 10_000


def _load_history(session: Session, count: int) -> None:
    pg_recur.load_sleeping_schedules(session, count)
    with session.another("postgres") as loader:
        loader.run("""
            INSERT INTO recur.jobs (schedule_id, schedule_name, owner, command, state, attempt,
                                    result, scheduled_for, run_at, started_at, finished_at)
            SELECT id, name, owner, command, 'succeeded', 1, 'INSERT 0 1', at, at, at, at
            FROM recur.schedules,
                 LATERAL (SELECT now() - interval '14 days' + id * interval '1 second') AS ran (at)
            """)


def _load_future(session: Session, count: int) -> None:
    with session.another() as owner:
        owner.run("""
            SELECT count(recur.enqueue('SELECT 1', now() + interval '1 day'))
            FROM generate_series(1, %s)""", count)


def _load_backlog(session: Session, count: int, *, paused: bool) -> None:
    """Backfilled jobs. If not paused, each schedule's first fails and holds the rest for a day."""
    each = min(count, MOST_BACKFILL)
    with session.connection.transaction():
        session.run(f"SET LOCAL ROLE {OWNER}")
        session.run("""
            SELECT recur.schedule('backlog ' || n, '0 0 * * *', 'SELECT 1 / 0', overlap => %s,
                                  catch_up => 'backfill', max_backfill => %s::int,
                                  retry_delay => '1 day',
                                  starts_at => now() - make_interval(days => %s::int))
            FROM generate_series(1, %s) n""",
                    "allow" if paused else "wait", each, each, count // each)
        session.run("RESET ROLE")
        session.run("SELECT recur.tick()")
        if paused:
            session.run("SELECT recur.pause(name) FROM recur.schedules")
    wait_until("each backlog's first job to fail", lambda: paused or session.value(
        "SELECT count(*) FROM recur.job_errors") == count // each)


def _contents(session: Session, last_id: int) -> list[tuple[object, ...]]:
    return session.rows("SELECT state, count(*) FROM recur.jobs WHERE id <= %s GROUP BY state",
                        last_id)


def _last_job(session: Session) -> int:
    return session.value("SELECT coalesce(max(id), 0) FROM recur.jobs")


def growth(bench: Bench) -> list[Row]:
    jobs = bench.size(4_000, 500)
    large, waiting = bench.size(1_000_000, 10_000), bench.size(100_000, 2_000)
    server = bench.server
    # By database: the label, how it is filled, and the jobs that it then holds.
    cases: dict[str, tuple[str, Callable[[Session, int], None], str, int]] = {
        "large": ("schedules and history rows", _load_history, "succeeded", large),
        "future": ("future jobs", _load_future, "pending", waiting),
        "paused": ("paused jobs", partial(_load_backlog, paused=True), "pending", waiting),
        "held": ("jobs held by overlap", partial(_load_backlog, paused=False), "pending", waiting),
    }

    def cost(database: str) -> dict[str, float]:
        # Executors still connected to the last database would have to be sent away first.
        server.restart(pg_recur.SETTINGS)
        with server.connect(database) as session:
            session.run("TRUNCATE effects")
            before = _last_job(session)
            pg_recur.schedule_together(session, jobs, int(time.time()))
            committed = session.clock()
            last = max(effects.times(session, jobs))
            pg_recur.expect_succeeded(session, jobs, before)
            # The names hold the second, which the next round must not share.
            wait_until("the next second", lambda: time.time() > committed + 1)
            return {database: 1e6 * (last - committed) / jobs}

    with ExitStack() as databases:
        server.restart(pg_recur.SETTINGS)
        loaded = {}
        for database in ("empty", *cases):
            databases.enter_context(server.database(database))
            with server.connect(database) as session:
                effects.create(session)
                pg_recur.install(session)
                if database in cases:
                    _, load, _, count = cases[database]
                    load(session, count)
                    session.run("VACUUM ANALYZE recur.schedules, recur.jobs")
                    loaded[database] = _last_job(session)

        figures = bench.interleave([partial(cost, database) for database in ("empty", *cases)])

        for database, (label, _, state, count) in cases.items():
            with server.connect(database) as session:
                expect(label, _contents(session, loaded[database]), [(state, count)])

    return [Row(f"Time a job, with {count:,} {label}", "µs", figures[database],
                "empty", figures["empty"], 1.3)
            for database, (label, _, _, count) in cases.items()]
