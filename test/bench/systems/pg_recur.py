"""pg_recur with its default settings. An ordinary role owns the jobs."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import effects
import processes
from harness import expect, wait_until
from server import OWNER, Server, Session

SETTINGS = {"shared_preload_libraries": "pg_recur"}
WORKER_KINDS = ("launcher", "scheduler", "executor")

ENQUEUE_ONE = "recur.enqueue(concat('INSERT INTO effects VALUES (', %s::int, ')'))"


def install(session: Session) -> None:
    session.run("CREATE EXTENSION pg_recur")
    session.run(f"GRANT USAGE ON SCHEMA recur TO {OWNER}")


@contextmanager
def fresh(server: Server, settings: dict[str, str] = SETTINGS) -> Iterator[Session]:
    with server.fresh(settings) as session:
        effects.create(session)
        install(session)
        yield session


def enqueue(session: Session, jobs: int, command: str = effects.COMMAND) -> None:
    with session.another() as owner:
        owner.run("SELECT count(recur.enqueue(format(%s, n))) FROM generate_series(1, %s) n",
                  command, jobs)


def enqueue_for_outside(session: Session, jobs: int) -> None:
    with session.another() as owner:
        owner.run("""
            SELECT count(recur.enqueue(queue => 'bench', payload => jsonb_build_object('n', n)))
            FROM generate_series(1, %s) n""", jobs)


def drain_rate(server: Server, jobs: int, settings: dict[str, str] | None = None,
               load: Callable[[Session, int], None] = enqueue) -> float:
    with fresh(server, {**SETTINGS, **(settings or {})}) as session:
        load(session, jobs)
        rate = effects.rate(session, jobs)
        expect_succeeded(session, jobs)
        return rate


def schedule_together(session: Session, count: int, due: int) -> None:
    """Yearly schedules that all first come due at this Unix time, which may have passed."""
    cron = time.strftime("%S %M %H %d %m *", time.gmtime(due))
    with session.another() as owner:
        owner.run("""
            SELECT count(recur.schedule(concat(%s::bigint, '/', n), %s, format(%s, n),
                                        starts_at => to_timestamp(%s)))
            FROM generate_series(1, %s) n""", due, cron, effects.COMMAND, due, count)


def load_sleeping_schedules(session: Session, count: int) -> None:
    """Schedules for tenants, none due within a month. Loaded as a restore would, for speed."""
    # The workers are held until this connection ends.
    with session.another("postgres") as loader:
        loader.run("""
            INSERT INTO recur.schedules (name, cron, time_zone, next_fire_at, owner, command)
            SELECT 'tenant ' || n, to_char(due, '"0" MI HH24 DD MM "*"'), 'UTC', due,
                   %s::recur.role, format(%s, -n)
            FROM generate_series(1, %s) n,
                 LATERAL (SELECT date_trunc('day', now()) + make_interval(days => 32, mins => mod(
                                     n, 300 * 24 * 60))) AS first (due)""",
                   OWNER, effects.COMMAND, count)


def expect_succeeded(session: Session, jobs: int, after_id: int = 0) -> None:
    expect("succeeded jobs", session.value("""
        SELECT count(*) FROM recur.jobs
        WHERE id > %s AND state = 'succeeded' AND attempt = 1""", after_id), jobs)


def workers(server: Server, kind: str = "") -> list[int]:
    return processes.titled(server.postmaster(), f"pg_recur {kind}")


def private_megabytes(server: Server) -> float:
    """The launcher, the scheduler and the largest executor: how many executors run varies."""
    sizes: dict[str, float] = {}

    def all_are_running() -> bool:
        for kind in WORKER_KINDS:
            sizes[kind] = max(map(processes.private_megabytes, workers(server, kind)), default=0)
        return all(sizes.values())

    wait_until("a worker of each kind", all_are_running)
    return sum(sizes.values())
