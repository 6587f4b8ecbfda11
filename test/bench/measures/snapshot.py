"""How fast work drains while an old snapshot keeps every dead row and index entry."""

import time
from functools import partial

import effects
from harness import Bench, Failure, expect, wait_until
from results import BARE_QUEUE, RATE, Row
from server import Session
from systems import bare_queue, node, pg_recur

WITHOUT = "without"


def _rates_around_snapshot(session: Session, jobs: int, seconds: float) -> tuple[float, float]:
    """The rate until a fifth of the jobs are done and a snapshot is taken, and the rate in the
    second half of the time for which it is then held: `seconds`, or until the jobs run out."""
    wait_until("the first jobs", lambda: effects.count(session) >= jobs // 5)
    with session.another() as reader:
        reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
        done, first, taken = reader.row("""
            SELECT count(*), date_part('epoch', min(at)), date_part('epoch', max(at))
            FROM effects""")
        if done > jobs * 0.8:
            raise Failure("the jobs ran out before the snapshot was taken")
        wait_until("the rest", lambda: time.time() > taken + seconds
                   or effects.count(session) >= jobs, pause=0.25)
        total, distinct, now, last = session.row("""
            SELECT count(*), count(DISTINCT n), date_part('epoch', now()),
                   date_part('epoch', max(at)) FROM effects""")
    expect("jobs with an effect", distinct, total)
    end = last if total == jobs else now
    middle = (taken + end) / 2
    late = session.value("""
        SELECT count(*) FROM effects WHERE at > to_timestamp(%s) AND at <= to_timestamp(%s)""",
                         middle, end)
    return (done - 1) / (taken - first), late / (end - middle)


def snapshot(bench: Bench) -> list[Row]:
    jobs, seconds = bench.size(40_000, 15_000), bench.size(5, 1)

    def ours() -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session:
            pg_recur.enqueue(session, jobs)
            normal, held = _rates_around_snapshot(session, jobs, seconds)
            expect("effects less succeeded jobs", session.value("""
                SELECT (SELECT count(*) FROM effects)
                     - (SELECT count(*) FROM recur.jobs WHERE state = 'succeeded')"""), 0)
            return {"normal": normal, "held": held}

    def bare() -> dict[str, float]:
        with bare_queue.draining(bench.server, jobs, {}) as session:
            _, held = _rates_around_snapshot(session, jobs, seconds)
            bare_queue.expect_marks_to_match(session)
            return {BARE_QUEUE: held}

    figures = bench.interleave([ours], [bare])
    label = "Drain under an old snapshot"
    return [Row(label, RATE, figures["held"], "before the snapshot", figures["normal"], 0.7),
            Row(label, RATE, figures["held"], BARE_QUEUE, figures[BARE_QUEUE])]


def _last_quarter(session: Session, jobs: int) -> float:
    taken = sorted(effects.times(session, jobs))[-(jobs // 4):]
    pg_recur.expect_succeeded(session, jobs)
    return (len(taken) - 1) / (taken[-1] - taken[0])


def _claim(session: Session, jobs: int) -> float:
    pg_recur.enqueue_for_outside(session, jobs)
    with node.running("recur_worker.cjs", session, 4, 1):
        return _last_quarter(session, jobs)


def _backfill(session: Session, jobs: int) -> float:
    with session.another() as owner:
        owner.run("""
            SELECT recur.schedule('s', '0 0 * * *', %s, catch_up => 'backfill',
                                  max_backfill => %s::int,
                                  starts_at => now() - make_interval(days => %s::int))""",
                  "INSERT INTO effects SELECT id FROM recur.current_job()", jobs, jobs)
    return _last_quarter(session, jobs)


def backlogs(bench: Bench) -> list[Row]:
    jobs = bench.size(10_000, 1_000)
    cases = {"recur.claim": _claim, f"A backfill of {jobs:,} under wait": _backfill}

    def trial(label: str, held: bool) -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session, session.another() as reader:
            if held:
                reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
                effects.count(reader)
            return {f"{label} {held}": cases[label](session, jobs)}

    figures = bench.interleave(
        [partial(trial, label, held) for label in cases for held in (False, True)])
    return [Row(f"{label}, under an old snapshot", RATE, figures[f"{label} True"],
                WITHOUT, figures[f"{label} False"], 0.7) for label in cases]
