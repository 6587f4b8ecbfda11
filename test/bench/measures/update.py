"""How long jobs and calls wait while a database with a long history updates itself."""

import time
from functools import partial

from harness import Bench, expect
from results import Row
from server import OWNER, Session
from systems import pg_recur

RELEASES = ("0.2.0", "0.1.0")
SCHEDULES = 1_000
STORAGE = "SELECT pg_relation_filenode('recur.jobs')"


def _load_history(session: Session, jobs: int) -> None:
    """As a restore would, since this library's calls do not work on the old tables."""
    session.run("""
        INSERT INTO recur.schedules (name, cron, time_zone, next_fire_at, owner, command)
        SELECT 'tenant ' || n, '0 0 1 1 *', 'UTC', now() + interval '1 year', %s::recur.role,
               'SELECT 1'
        FROM generate_series(1, %s) n""", OWNER, SCHEDULES)
    session.run("""
        INSERT INTO recur.jobs (schedule_id, schedule_name, owner, command, state, attempt, result,
                                scheduled_for, run_at, started_at, finished_at)
        SELECT id, name, owner, command, 'succeeded', 1, 'SELECT 1', at, at, at, at
        FROM generate_series(1, %s) n,
             LATERAL (SELECT now() - interval '14 days' + n * interval '1 minute') AS ran (at),
             recur.schedules
        ORDER BY at, id""", jobs // SCHEDULES)
    session.run("VACUUM ANALYZE recur.jobs")


def update(bench: Bench) -> list[Row]:
    jobs = bench.size(1_000_000, 10_000)
    server = bench.server

    def pause(release: str) -> dict[str, float]:
        with server.fresh({**pg_recur.SETTINGS, "recur.enabled": "off"}) as session:
            session.run(f"CREATE EXTENSION pg_recur VERSION '{release}'")
            _load_history(session, jobs)
            storage = session.value(STORAGE)
            server.restart(pg_recur.SETTINGS)
            with server.connect() as caller:
                caller.run("SELECT recur.enqueue('SELECT 1')")
                answered = time.time()
                started = caller.value("SELECT date_part('epoch', pg_postmaster_start_time())")
                expect("the version", caller.value("""
                    SELECT extversion = recur.library_version() FROM pg_extension
                    WHERE extname = 'pg_recur'"""), True)
                expect("the file of recur.jobs", caller.value(STORAGE), storage)
                expect("jobs", caller.value("SELECT count(*) FROM recur.jobs"), jobs + 1)
            return {release: answered - started}

    figures = bench.interleave([partial(pause, release) for release in RELEASES])
    return [Row(f"Server start to first call, updating {jobs:,} jobs from {release}", "s",
                figures[release], target=5) for release in RELEASES]
