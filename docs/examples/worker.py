#!/usr/bin/python3
"""A pg_recur worker outside the server. Copy it, and replace work().

    worker.py receipts --dsn 'dbname=shop'

With --url it also posts each payload to a web service, and snoozes the job on an HTTP 429.
SIGTERM or Ctrl-C stops it once the jobs that it has claimed are done.
"""
import argparse
import json
import logging
import signal
import threading
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Callable

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
FROM_TOKENS = " FROM unnest(%s::bigint[], %s::integer[]) AS token (id, attempt)"


@dataclass
class Job:
    id: int
    attempt: int
    payload: Any


@dataclass
class Snooze(Exception):
    """Has the job run again later, with no error recorded and no retry used up."""
    delay: timedelta


def work(cursor: psycopg.Cursor[Any], job: Job, url: str | None) -> None:
    """What this writes through the cursor happens exactly once; anything else, at least once."""
    cursor.execute("INSERT INTO receipts (order_id) VALUES (%s)", [job.payload["order_id"]])
    if url:
        post(url, job)


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one as a GET, without the payload, and that could pass for a delivery."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


OPENER = urllib.request.build_opener(NoRedirects)


def post(url: str, job: Job) -> None:
    # The job's id is the same in each attempt, so the service can recognize a repeat.
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(job.id)}
    request = urllib.request.Request(url, json.dumps(job.payload).encode(), headers)
    try:
        OPENER.open(request, timeout=30).close()
    except urllib.error.HTTPError as error:
        if error.code != 429:
            raise
        seconds = error.headers.get("Retry-After", "")
        raise Snooze(timedelta(seconds=int(seconds) if seconds.isdecimal() else 60)) from error


def tokens(jobs: list[Job]) -> list[list[int]]:
    return [[job.id for job in jobs], [job.attempt for job in jobs]]


def connect(dsn: str) -> Connection:
    # Behind a transaction pooler, a prepared statement may be on another server connection.
    return psycopg.connect(dsn, autocommit=True, prepare_threshold=None, connect_timeout=10,
                           target_session_attrs="read-write")


def run_jobs(conn: Connection, jobs: list[Job], url: str | None) -> None:
    """Runs the jobs in one transaction, or each in its own if that fails."""
    try:
        with conn.transaction(), conn.cursor() as cursor:
            for job in jobs:
                work(cursor, job, url)
            # Raises if a lease is lost, which rolls the work back.
            cursor.execute("SELECT recur.complete(id, attempt)" + FROM_TOKENS, tokens(jobs))
    except Exception as error:
        if len(jobs) > 1:
            for job in jobs:
                run_jobs(conn, [job], url)
        else:
            hand_back(conn, jobs[0], error)


def hand_back(conn: Connection, job: Job, error: Exception) -> None:
    if isinstance(error, Snooze):
        try:
            conn.execute("SELECT recur.snooze(%s, %s, %s)", [error.delay, job.id, job.attempt])
            return
        except psycopg.Error as refusal:  # The lease is lost, or the delay is out of range.
            error = refusal
    logging.warning("job %d, attempt %d: %r", job.id, job.attempt, error)
    conn.execute("SELECT recur.fail(%s, %s, %s)", [job.id, job.attempt, repr(error)])


class Worker:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.lease = timedelta(seconds=options.lease)
        self.claimed: list[Job] = []
        self.wake = threading.Event()
        self.stop = threading.Event()

    def run(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        threading.Thread(target=self.wait_for_signal, daemon=True).start()
        threading.Thread(target=self.extend_leases, daemon=True).start()
        if self.options.listen:
            arguments = (self.options.listen_dsn or self.options.dsn, self.listen)
            threading.Thread(target=self.stay_connected, args=arguments, daemon=True).start()
        self.stay_connected(self.options.dsn, self.serve)

    def stay_connected(self, dsn: str, use: Callable[[Connection], None]) -> None:
        while not self.stop.is_set():
            try:
                with connect(dsn) as conn:
                    use(conn)
            # After a failover, the old primary may be back as a standby.
            except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
                logging.warning("reconnecting: %s", error)
                self.stop.wait(1)

    def serve(self, conn: Connection) -> None:
        while True:
            self.wake.clear()
            if self.stop.is_set():
                return
            rows = conn.execute("SELECT id, attempt, payload FROM recur.claim(%s, %s, %s)",
                                [self.options.queue, self.options.batch, self.lease]).fetchall()
            if not rows:
                self.wake.wait(self.options.poll)
                continue
            self.claimed = [Job(*row) for row in rows]
            try:
                run_jobs(conn, self.claimed, self.options.url)
            finally:
                # After a lost connection the leases run out, and the jobs are claimed anew.
                self.claimed = []

    def listen(self, conn: Connection) -> None:
        conn.execute("LISTEN recur")
        self.wake.set()  # Work may have come while nobody listened.
        for notification in conn.notifies():
            if notification.payload == self.options.queue:
                self.wake.set()

    def extend_leases(self) -> None:
        while True:
            time.sleep(self.options.lease / 3)
            if jobs := self.claimed:
                try:
                    # Its own connection: the work's would not commit until the job ends.
                    with connect(self.options.dsn) as conn:
                        conn.execute("SELECT recur.extend_lease(id, attempt, %s)" + FROM_TOKENS,
                                     [self.lease, *tokens(jobs)])
                except psycopg.Error as error:
                    logging.warning("could not extend the leases: %s", error)

    def wait_for_signal(self) -> None:
        signal.sigwait(STOP_SIGNALS)
        self.stop.set()
        self.wake.set()
        logging.info("stopping")


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs the jobs of one pg_recur queue.")
    parser.add_argument("queue")
    parser.add_argument("--dsn", default="", help="connection string (default: PG* variables)")
    parser.add_argument("--url", help="a web service to post each payload to")
    parser.add_argument("--listen-dsn", help="a direct connection for LISTEN, if --dsn is a pooler")
    parser.add_argument("--no-listen", dest="listen", action="store_false", help="only poll")
    parser.add_argument("--poll", type=float, default=5, help="seconds between idle claims (5)")
    parser.add_argument("--lease", type=float, default=30, help="seconds that a lease lasts (30)")
    parser.add_argument("--batch", type=int, default=1, help="jobs in one transaction (1)")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    Worker(parser.parse_args()).run()


if __name__ == "__main__":
    main()
