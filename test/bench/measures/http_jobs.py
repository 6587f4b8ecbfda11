"""HTTP jobs against the tests' mock: their rate, what hanging requests cost, and memory."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import effects
import processes
from harness import CHECKOUT, Bench, expect, wait_until
from results import RATE, Row
from server import OWNER, Server, Session
from systems import pg_recur

CONNECTIONS = 16
CURL = "curl --parallel"
EXAMPLE = "example worker"
FLAT = 1.05

# Two medians of half a millisecond differ by about this much from one run to the next.
NOISE = 1.2

ENQUEUE = """
SELECT max(recur.enqueue(queue => %s, payload => jsonb_build_object('order_id', n) || %s::jsonb,
                         timeout => %s::interval))
FROM generate_series(1, %s) n"""


class Mock:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout
        self.url = f"http://127.0.0.1:{json.loads(self.output.readline())['main']}"

    def ask(self, line: str = "count") -> dict[str, float]:
        print(line, file=self.input, flush=True)
        return json.loads(self.output.readline())

    def rate(self, requests: int) -> float:
        """From the first request to the last, so that no system pays for its start."""
        wait_until("the requests", lambda: self.ask()["requests"] >= requests, pause=0.2)
        counts = self.ask()
        expect("requests", counts["requests"], requests)
        return requests / (counts["last_at"] - counts["first_at"])


@contextmanager
def _mock() -> Iterator[Mock]:
    with subprocess.Popen([sys.executable, "-B", CHECKOUT / "test" / "lib" / "http_mock.py"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Mock(process)


@contextmanager
def _fresh(server: Server, connections: int = CONNECTIONS) -> Iterator[tuple[Session, Mock]]:
    with _mock() as mock, pg_recur.fresh(server) as session:
        session.run(f"""
            CREATE EXTENSION pg_recur_http;
            CREATE SERVER mock FOREIGN DATA WRAPPER recur_http
                OPTIONS (url '{mock.url}', max_requests '{connections}');
            CREATE USER MAPPING FOR PUBLIC SERVER mock
                OPTIONS (headers '{{"Authorization": "Bearer benchmark"}}');
            GRANT USAGE ON FOREIGN SERVER mock TO {OWNER}""")
        yield session, mock


def _enqueue(session: Session, jobs: int, queue: str = "http:mock",
             answer: dict[str, object] | None = None, timeout: str | None = None) -> int:
    with session.another() as owner:
        return owner.value(ENQUEUE, queue, json.dumps({"answers": [answer]} if answer else {}),
                           timeout, jobs)


def _expect_succeeded(session: Session, jobs: int) -> None:
    wait_until("the last jobs", lambda: not session.value(
        "SELECT count(*) FROM recur.jobs WHERE finished_at IS NULL"))
    pg_recur.expect_succeeded(session, jobs)


def _rates(bench: Bench) -> list[Row]:
    jobs = bench.size(10_000, 1_000)

    def ours() -> dict[str, float]:
        with _fresh(bench.server) as (session, mock):
            _enqueue(session, jobs)
            rate = mock.rate(jobs)
            _expect_succeeded(session, jobs)
            return {"ours": rate}

    def curl() -> dict[str, float]:
        with _mock() as mock:
            subprocess.run(
                ["curl", "--disable", "--no-progress-meter", "--fail", "--noproxy", "*",
                 "--parallel", "--parallel-immediate", "--parallel-max", str(CONNECTIONS),
                 "--header", "Content-Type: application/json", "--data", '{"order_id": 1}',
                 f"{mock.url}/[1-{jobs}]"], stdout=subprocess.DEVNULL, check=True)
            return {CURL: mock.rate(jobs)}

    def example() -> dict[str, float]:
        with _fresh(bench.server) as (session, mock):
            with session.another() as owner:
                owner.run("CREATE TABLE receipts (order_id integer)")
            _enqueue(session, jobs, "receipts")
            with subprocess.Popen(
                [sys.executable, "-B", CHECKOUT / "docs" / "examples" / "worker.py", "receipts",
                 "--dsn", f"host={session.host} port=5432 dbname={session.database} user={OWNER}",
                 "--url", mock.url, "--batch", "100"],
                env={**os.environ, "no_proxy": "*"}, stderr=subprocess.DEVNULL,
            ) as worker:
                try:
                    rate = mock.rate(jobs)
                    _expect_succeeded(session, jobs)
                finally:
                    worker.terminate()
            return {EXAMPLE: rate}

    figures = bench.interleave([ours, curl, example])
    return [Row(f"Send {jobs:,} HTTP jobs", RATE, figures["ours"], other, figures[other], target)
            for other, target in ((CURL, 0.4), (EXAMPLE, 1))]


def _pickup(session: Session, jobs: int) -> float:
    """The median milliseconds from a SQL job's commit to its effect."""
    sent = []
    with session.another() as owner:
        for n in range(1, jobs + 1):
            sent.append(owner.row(
                f"SELECT {pg_recur.ENQUEUE_ONE}, date_part('epoch', clock_timestamp())", n)[1])
            time.sleep(0.2 if n == 1 else 0.015)
    return 1000 * median(at - start for at, start in zip(effects.times(session, jobs), sent))


def _hanging(bench: Bench) -> list[Row]:
    requests = 500
    jobs = bench.size(200, 20)
    # Long enough for every lease to be renewed twice.
    seconds = bench.size(16, 2)

    def beside() -> dict[str, float]:
        with _fresh(bench.server, requests) as (session, mock):
            _enqueue(session, requests, answer={"act": "hang"}, timeout="10 minutes")
            wait_until("requests that hang", lambda: mock.ask()["hanging"] == requests)
            worker = pg_recur.workers(bench.server, "http")
            expect("HTTP workers", len(worker), 1)
            began, used = time.monotonic(), processes.cpu_seconds(worker)
            delay = _pickup(session, jobs)
            time.sleep(max(began + seconds - time.monotonic(), 0))
            share = (processes.cpu_seconds(worker) - used) / (time.monotonic() - began)
            expect("requests that still hang", mock.ask()["hanging"], requests)
            mock.ask("release")
            _expect_succeeded(session, requests + jobs)
            return {"beside": delay, "cpu": 100 * share}

    def alone() -> dict[str, float]:
        with _fresh(bench.server) as (session, _):
            return {"alone": _pickup(session, jobs)}

    figures = bench.interleave([beside, alone])
    return [Row(f"Commit to start, while {requests} requests hang", "ms", figures["beside"],
                "with none", figures["alone"], NOISE),
            Row(f"HTTP worker, while {requests} requests hang", "% of a core", figures["cpu"],
                target=2)]


def http(bench: Bench) -> list[Row]:
    return [*_rates(bench), *_hanging(bench)]


def http_memory(bench: Bench) -> list[Row]:
    jobs = bench.size(1_000_000, 20_000)
    batch = jobs // 20
    failing = batch // 10

    def enqueue_batch(session: Session) -> int:
        _enqueue(session, failing, answer={"status": 400, "act": "echo"})
        return _enqueue(session, batch - failing)

    def trial() -> dict[str, float]:
        with _fresh(bench.server) as (session, mock):
            sizes, workers = [], set()
            # One batch is always waiting, so that the worker stays.
            enqueue_batch(session)
            for done in range(batch, jobs + 1, batch):
                if done < jobs:
                    enqueue_batch(session)
                wait_until("a batch", lambda: mock.ask()["requests"] >= done, pause=0.25)
                worker, = pg_recur.workers(bench.server, "http")
                workers.add(worker)
                sizes.append(processes.private_megabytes(worker))
            _expect_succeeded(session, jobs - jobs // 10)
            expect("HTTP workers, one after another", len(workers), 1)
            return {"early": sizes[0], "peak": max(sizes[1:])}

    figures = bench.interleave([trial], rounds=1)
    return [Row(f"HTTP worker memory, peak over {jobs:,} requests", "MiB", figures["peak"],
                f"after {batch:,}", figures["early"], FLAT)]
