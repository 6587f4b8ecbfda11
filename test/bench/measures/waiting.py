"""The workers' CPU time beside work that cannot be done yet."""

import time
from collections.abc import Callable

import processes
from harness import Bench, expect, wait_until
from results import Row
from server import Server
from systems import pg_recur

CORE = "% of a core"


def share_of_core(server: Server, seconds: int, meanwhile: Callable[[], None]) -> float:
    """Of all the workers, those that end in that time included."""
    def used() -> float:
        return (processes.cpu_seconds(pg_recur.workers(server))
                + processes.cpu_seconds_of_ended(server.postmaster()))

    before, started = used(), time.monotonic()
    while time.monotonic() < started + seconds:
        meanwhile()
    return 100 * max(used() - before, 0) / (time.monotonic() - started)


def waiting(bench: Bench) -> list[Row]:
    queues, jobs = bench.size(10_000, 500), bench.size(100_000, 2_000)
    seconds = bench.size(20, 1)
    server = bench.server
    settings = {**pg_recur.SETTINGS, "autovacuum": "off"}

    def beside_queues() -> dict[str, float]:
        with pg_recur.fresh(server, settings) as session, session.another() as owner:
            owner.run("""
                SELECT count(recur.enqueue(queue => 'idle ' || n, run_at => now() + '1 day'))
                FROM generate_series(1, %s) n""", queues)

            def enqueue() -> None:
                owner.run("SELECT recur.enqueue(queue => 'busy')")
                time.sleep(0.05)

            share_of_core(server, 1, enqueue)
            return {"queues": share_of_core(server, seconds, enqueue)}

    def beside_cancels() -> dict[str, float]:
        with pg_recur.fresh(server, settings) as session, session.another() as owner:
            due = session.clock() + bench.size(15, 2)
            owner.run("""
                SELECT count(recur.enqueue('SELECT 1', to_timestamp(%s)))
                FROM generate_series(1, %s)""", due, jobs)
            with owner.connection.transaction():
                expect("cancelled jobs", owner.value(
                    "SELECT count(*) FILTER (WHERE recur.cancel(id)) FROM recur.jobs"), jobs)
                wait_until("the jobs to be due", lambda: time.time() > due)
                return {"cancels": share_of_core(server, seconds, lambda: time.sleep(0.1))}

    figures = bench.interleave([beside_queues, beside_cancels], rounds=1)
    return [Row(f"CPU at 20 enqueues a second, beside {queues:,} idle queues", CORE,
                figures["queues"], target=2),
            Row(f"CPU while an open transaction has cancelled {jobs:,} due jobs", CORE,
                figures["cancels"], target=5)]
