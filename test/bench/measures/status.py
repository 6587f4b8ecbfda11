"""What an operator's queries cost in a large database, with JIT on as it is by default."""

import time
from functools import partial

from harness import Bench, expect
from results import Row
from server import Session
from systems import pg_recur

RUNS_EACH = 10
LOOK_UPS = 50


def _load_history(session: Session) -> None:
    """Ten daily runs for each schedule. One in ten backfills, and its fifth run is not done."""
    with session.another("postgres") as loader:
        loader.run("UPDATE recur.schedules SET catch_up = 'backfill' WHERE mod(id, 10) = 0")
        loader.run("""
            INSERT INTO recur.jobs (schedule_id, schedule_name, owner, command, state, attempt,
                                    last_error, is_open_failure, scheduled_for, period_end, run_at,
                                    started_at, finished_at)
            SELECT id, name, owner, command, CASE WHEN fails THEN 'failed' ELSE 'succeeded' END, 1,
                   CASE WHEN fails THEN 'division by zero' END, fails, at, at, at, at, at
            FROM generate_series(%s::int, 1, -1) days, recur.schedules,
                 LATERAL (SELECT now() - days * interval '1 day' + id * interval '0.5 s' AS at,
                                 days = 5 AND catch_up = 'backfill' AS fails) run
            ORDER BY at""", RUNS_EACH)
    session.run("VACUUM ANALYZE recur.schedules, recur.jobs")


def _timed(session: Session, query: str, *parameters: object) -> tuple[float, object]:
    started = time.perf_counter()
    value = session.value(query, *parameters)
    return time.perf_counter() - started, value


def _trial(session: Session, schedules: int) -> dict[str, float]:
    failures = schedules // 10
    with session.another() as owner:
        # Each look-up is planned anew, as one that is typed would be.
        owner.connection.prepare_threshold = None
        look_ups = sorted(
            _timed(owner, "SELECT s::text FROM recur.status s WHERE name = %s", f"tenant {n}")[0]
            for n in range(1, LOOK_UPS + 1))
        whole, failing = _timed(owner, """
            SELECT count(s) FILTER (WHERE verdict = 'failing') FROM recur.status s""")
        expect("failing schedules", failing, failures)
        health, found = _timed(owner, "SELECT value FROM recur.health() WHERE name = %s",
                               "open_failures")
        expect("open failures", found, failures)
        report, page = _timed(owner, "SELECT recur.report()")
        expect("the report's verdict", f"{failures:,} schedules failing" in str(page), True)
    return {"one": 1000 * look_ups[LOOK_UPS // 2], "whole": whole, "health": health,
            "report": report, "size": len(str(page).encode()) / 1e6}


def status(bench: Bench) -> list[Row]:
    schedules = bench.size(100_000, 2_000)
    with pg_recur.fresh(bench.server, {**pg_recur.SETTINGS, "jit": "on"}) as session:
        pg_recur.load_sleeping_schedules(session, schedules)
        _load_history(session)
        figures = bench.interleave([partial(_trial, session, schedules)])
    among = f"{schedules:,} schedules, {RUNS_EACH * schedules:,} jobs"
    return [Row(f"One schedule's status, {among}", "ms", figures["one"], target=10),
            Row(f"All of recur.status, {among}", "s", figures["whole"]),
            Row(f"recur.health(), {among}", "s", figures["health"], target=2),
            Row(f"recur.report(), {among}", "s", figures["report"], target=5),
            Row(f"The report's size, {among}", "MB", figures["size"], target=2)]
