"""Many schedules due at once: to the last effect, and the scheduler's step alone."""

import math
import time
from functools import partial

import effects
from harness import Bench, Failure, expect
from results import PG_CRON, RATE, Row
from server import Server, Session
from systems import pg_cron, pg_recur

PLAIN_TABLES = """
CREATE TABLE schedules (
    id bigserial PRIMARY KEY, command text NOT NULL, next_fire_at timestamptz NOT NULL);
CREATE INDEX ON schedules (next_fire_at);
CREATE TABLE jobs (
    id bigserial PRIMARY KEY, schedule_id bigint NOT NULL, command text NOT NULL,
    run_at timestamptz NOT NULL, state text NOT NULL DEFAULT 'pending');
CREATE INDEX ON jobs (run_at, id) WHERE state = 'pending'"""

SET_BASED_STEP = """
WITH due AS (
    SELECT id, command, next_fire_at FROM schedules WHERE next_fire_at <= now()
    FOR UPDATE SKIP LOCKED
), advanced AS (
    UPDATE schedules SET next_fire_at = due.next_fire_at + interval '1 year'
    FROM due WHERE schedules.id = due.id
)
INSERT INTO jobs (schedule_id, command, run_at) SELECT id, command, next_fire_at FROM due"""


def _burst_rate(server: Server, count: int) -> float:
    # Creating the schedules must be over before they are due; on a slow machine, allow more.
    for allowance in (1, 4, 16):
        with pg_recur.fresh(server) as session:
            due = math.ceil(time.time() + allowance * (0.2 + count / 10_000)) + 1
            pg_recur.schedule_together(session, count, due)
            if due - time.time() >= 1:
                time.sleep(due + 0.1 - time.time())
                last = max(effects.times(session, count))
                pg_recur.expect_succeeded(session, count)
                return count / (last - due)
    raise Failure("the schedules were due before they had been created")


def burst(bench: Bench) -> list[Row]:
    few, many = bench.size(1_000, 100), bench.size(10_000, 1_000)

    def ours(name: str, count: int) -> dict[str, float]:
        return {name: _burst_rate(bench.server, count)}

    figures = bench.interleave(
        [partial(ours, "few", few), partial(ours, "many", many)],
        [lambda: {PG_CRON: few / max(pg_cron.fire_together(bench.server, few))}])
    return [Row(f"{few:,} schedules due at once", RATE, figures["few"],
                PG_CRON, figures[PG_CRON], 25),
            Row(f"{many:,} schedules due at once", RATE, figures["many"],
                f"{few:,} due", figures["few"], 1)]


def _time_step(session: Session, statement: str, schema: str, count: int) -> float:
    session.run(f"VACUUM ANALYZE {schema}.schedules")
    started = time.perf_counter()
    session.run(statement)
    elapsed = time.perf_counter() - started
    expect("jobs, schedules with a job, and schedules advanced", session.row(f"""
        SELECT count(*), count(DISTINCT schedule_id),
               (SELECT count(*) FROM {schema}.schedules WHERE next_fire_at > now())
        FROM {schema}.jobs"""), (count, count, count))
    return elapsed * 1000


def step(bench: Bench) -> list[Row]:
    count = bench.size(10_000, 1_000)

    def ours() -> dict[str, float]:
        with pg_recur.fresh(bench.server, {**pg_recur.SETTINGS, "recur.enabled": "off"}) as session:
            pg_recur.schedule_together(session, count, int(time.time()))
            return {"ours": _time_step(session, "SELECT recur.tick()", "recur", count)}

    def statement() -> dict[str, float]:
        with bench.server.fresh({}) as session:
            session.run(PLAIN_TABLES)
            session.run("""
                INSERT INTO schedules (command, next_fire_at)
                SELECT format(%s, n), now() FROM generate_series(1, %s) n""",
                        effects.COMMAND, count)
            return {"statement": _time_step(session, SET_BASED_STEP, "public", count)}

    figures = bench.interleave([ours], [statement])
    return [Row(f"Scheduler step, {count:,} due", "ms", figures["ours"],
                "one statement", figures["statement"], 2)]
