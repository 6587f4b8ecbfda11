"""Schedules that come after another."""

import time
from statistics import median

import effects
from harness import Bench, expect, wait_until
from measures.waiting import CORE, share_of_core
from results import RATE, Row
from server import Session
from systems import pg_recur

# One occurrence, which has passed.
ONCE = "'0 0 1 1 *', catch_up => 'backfill', starts_at => '2020-01-01', ends_at => '2020-06-01'"


def _define(owner: Session, first: str, numbers: range) -> None:
    """The first is an outside worker's, so that its end can be timed."""
    owner.run(f"SELECT recur.schedule(%s, {ONCE}, queue => 'q')", first)
    owner.run(f"""
        SELECT count(recur.schedule(n::text, {ONCE}, command => format(%s, n), after => ARRAY[%s]))
        FROM generate_series(%s::int, %s::int) n""",
              effects.COMMAND, first, numbers[0], numbers[-1])
    wait_until("the jobs to wait", lambda: len(numbers) == owner.value(
        "SELECT count(*) FROM recur.jobs WHERE blocked_by = 'schedule'"))


def _end_first(owner: Session) -> float:
    """Returns the time just before the commit."""
    done, at = owner.row("""
        SELECT recur.complete(id, attempt), date_part('epoch', clock_timestamp())
        FROM recur.claim('q')""")
    expect("the first job completed", done, True)
    return at


def after(bench: Bench) -> list[Row]:
    count, singles = bench.size(10_000, 500), bench.size(20, 5)

    def one_by_one() -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session, session.another() as owner:
            ended = []
            for n in range(1, singles + 1):
                _define(owner, f"first {n}", range(n, n + 1))
                ended.append(_end_first(owner))
                time.sleep(0.03)
            delays = [at - end for at, end in zip(effects.times(session, singles), ended)]
            return {"delay": 1000 * median(delays)}

    def together() -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session, session.another() as owner:
            _define(owner, "first", range(1, count + 1))
            time.sleep(1)
            cpu = share_of_core(bench.server, bench.size(5, 1), lambda: time.sleep(0.1))
            ended = _end_first(owner)
            return {"cpu": cpu, "rate": count / (max(effects.times(session, count)) - ended)}

    figures = bench.interleave(
        [one_by_one, together, lambda: {"plain": pg_recur.drain_rate(bench.server, count)}])
    return [Row("Start after the commit that a schedule waits for", "ms", figures["delay"],
                target=10),
            Row(f"{count:,} schedules after one", RATE, figures["rate"],
                "plain jobs", figures["plain"], 0.7),
            Row(f"CPU while {count:,} schedules wait for one", CORE, figures["cpu"], target=2)]
