"""How soon one job takes effect on an idle server: after its due time, and after its commit."""

import math
import time
from statistics import median

import effects
from harness import Bench, Failure, wait_until
from results import GRAPHILE, PG_CRON, Row
from server import Server, Session
from systems import graphile, pg_cron, pg_recur

A_THIRD = 1 / 3


def _delays_each_second(server: Server, runs: int) -> list[float]:
    """Seconds from each of a schedule's first occurrences to its effect."""
    with pg_recur.fresh(server) as session, session.another() as owner:
        first = math.ceil(time.time() + 1.5)
        owner.run("SELECT recur.schedule('s', '* * * * * *', %s, starts_at => to_timestamp(%s))",
                  "INSERT INTO effects VALUES (1)", first)
        time.sleep(first + runs - 0.8 - time.time())
        effects.wait_for(session, runs)
        delays = [delay for delay, in session.rows("""
            SELECT date_part('epoch', at - scheduled_for)
            FROM recur.jobs JOIN effects ON at BETWEEN started_at AND finished_at
            WHERE state = 'succeeded' ORDER BY scheduled_for LIMIT %s""", runs)]
        if len(delays) < runs or min(delays) < 0:
            raise Failure(f"expected {runs} runs, none early; their delays were {delays}")
        return delays


def lateness(bench: Bench) -> list[Row]:
    # Each server start gives one first run, and one run of pg_cron.
    starts = range(bench.size(2, 1))

    def ours() -> dict[str, float]:
        series = [_delays_each_second(bench.server, 3) for _ in starts]
        return {"first": 1000 * median(delays[0] for delays in series),
                "later": 1000 * median(delay for delays in series for delay in delays[1:])}

    def theirs() -> dict[str, float]:
        return {PG_CRON: 1000 * median(pg_cron.fire_together(bench.server, 1)[0] for _ in starts)}

    figures = bench.interleave([ours], [theirs])
    return [Row(f"Lateness, {label}", "ms", figures[series], PG_CRON, figures[PG_CRON], A_THIRD)
            for label, series in (("a job every second", "later"), ("a rare job", "first"))]


def _pickup_delays(session: Session, enqueue: str, jobs: int) -> list[float]:
    """Milliseconds from just before each job's commit to its effect."""
    sent = []
    with session.another() as owner:
        for n in range(1, jobs + 1):
            sent.append(owner.row(f"SELECT {enqueue}, date_part('epoch', clock_timestamp())", n)[1])
            # The first job may have to start a worker, and the others must not queue behind it.
            time.sleep(0.2 if n == 1 else 0.015)
    return [1000 * (at - start) for at, start in zip(effects.times(session, jobs), sent)]


def pickup(bench: Bench) -> list[Row]:
    jobs = bench.size(100, 20)
    settled = jobs // 5

    def ours() -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session:
            wait_until("no executor", lambda: not pg_recur.workers(bench.server, "executor"))
            delays = _pickup_delays(session, pg_recur.ENQUEUE_ONE, jobs)
            pg_recur.expect_succeeded(session, jobs)
            return {"busy": median(delays[settled:]), "cold": delays[0]}

    def theirs() -> dict[str, float]:
        with graphile.fresh(bench.server) as session, graphile.working(session, 4):
            delays = _pickup_delays(session, graphile.ENQUEUE_ONE, jobs)
            return {GRAPHILE: median(delays[settled:])}

    figures = bench.interleave([ours], [theirs])
    return [Row("Commit to start", "ms", figures["busy"], GRAPHILE, figures[GRAPHILE], A_THIRD),
            Row("Commit to start, no executor connected", "ms", figures["cold"],
                GRAPHILE, figures[GRAPHILE], 2)]
