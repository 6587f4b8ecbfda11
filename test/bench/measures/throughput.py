"""How fast a backlog of jobs drains: inside the server, under an old snapshot, and outside."""

import time
from functools import partial

import effects
from harness import Bench, Failure, expect, wait_until
from results import BARE_QUEUE, GRAPHILE, RATE, Row
from server import Session
from systems import bare_queue, graphile, node, pg_recur


def drain(bench: Bench) -> list[Row]:
    jobs = bench.size(10_000, 1_000)

    def ours() -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session:
            pg_recur.enqueue(session, jobs)
            rate = effects.rate(session, jobs)
            pg_recur.expect_succeeded(session, jobs)
            return {"ours": rate}

    def bare() -> dict[str, float]:
        with bare_queue.draining(bench.server, jobs) as session:
            rate = effects.rate(session, jobs)
            bare_queue.expect_marks_to_match(session)
            return {BARE_QUEUE: rate}

    figures = bench.interleave(
        [ours], [bare, lambda: {GRAPHILE: graphile.drain_rate(bench.server, jobs, 4)}])
    label = f"Drain {jobs:,} jobs"
    return [Row(label, RATE, figures["ours"], BARE_QUEUE, figures[BARE_QUEUE], 1),
            Row(label, RATE, figures["ours"], GRAPHILE, figures[GRAPHILE], 2)]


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
        with bare_queue.draining(bench.server, jobs) as session:
            _, held = _rates_around_snapshot(session, jobs, seconds)
            bare_queue.expect_marks_to_match(session)
            return {BARE_QUEUE: held}

    figures = bench.interleave([ours], [bare])
    label = "Drain under an old snapshot"
    return [Row(label, RATE, figures["held"], "before the snapshot", figures["normal"], 0.7),
            Row(label, RATE, figures["held"], BARE_QUEUE, figures[BARE_QUEUE])]


def outside(bench: Bench) -> list[Row]:
    jobs = bench.size(5_000, 1_000)
    crews = {1: "1 worker", 4: "4 workers", 16: "16 workers"}

    def ours(name: str, workers: int, batch: int) -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session, session.another() as owner:
            owner.run("""
                SELECT count(recur.enqueue(queue => 'bench', payload => jsonb_build_object('n', n)))
                FROM generate_series(1, %s) n""", jobs)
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
