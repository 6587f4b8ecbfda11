#!/usr/bin/python3
"""A pg_recur worker outside the server. Copy it, and replace work().

    worker.py receipts --dsn 'dbname=shop'

SIGTERM or Ctrl-C stops it once the jobs that it has claimed are done.
"""
import argparse
import logging
import signal
import threading
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Callable

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


@dataclass
class Job:
    id: int
    attempt: int
    payload: Any


def work(conn: Connection, job: Job) -> None:
    """What this writes through conn happens exactly once; anything else, at least once."""
    conn.execute("INSERT INTO receipts (order_id) VALUES (%s)", [job.payload["order_id"]])


def connect(dsn: str) -> Connection:
    # Behind a transaction pooler, a prepared statement may be on another server connection.
    return psycopg.connect(dsn, autocommit=True, prepare_threshold=None, connect_timeout=10)


def run_job(conn: Connection, job: Job) -> None:
    try:
        with conn.transaction():
            work(conn, job)
            # Raises if the lease is lost, which rolls the work back.
            conn.execute("SELECT recur.complete(%s, %s)", [job.id, job.attempt])
    except Exception as error:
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
        self.stay_connected(self.options.dsn, self.run_jobs)

    def stay_connected(self, dsn: str, use: Callable[[Connection], None]) -> None:
        while not self.stop.is_set():
            try:
                with connect(dsn) as conn:
                    use(conn)
            except psycopg.OperationalError as error:
                logging.warning("reconnecting: %s", error)
                self.stop.wait(1)

    def run_jobs(self, conn: Connection) -> None:
        while True:
            self.wake.clear()
            if self.stop.is_set():
                return
            rows = conn.execute("SELECT id, attempt, payload FROM recur.claim(%s, %s, %s)",
                                [self.options.queue, self.options.batch, self.lease]).fetchall()
            self.claimed = [Job(*row) for row in rows]
            try:
                for job in self.claimed:
                    run_job(conn, job)
            finally:
                # After a lost connection the leases run out, and the jobs are claimed anew.
                self.claimed = []
            if not rows:
                self.wake.wait(self.options.poll)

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
                        conn.execute(
                            "SELECT recur.extend_lease(id, attempt, %s)"
                            " FROM unnest(%s::bigint[], %s::int[]) AS job (id, attempt)",
                            [self.lease, [job.id for job in jobs], [job.attempt for job in jobs]])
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
    parser.add_argument("--listen-dsn", help="a direct connection for LISTEN, if --dsn is a pooler")
    parser.add_argument("--no-listen", dest="listen", action="store_false", help="only poll")
    parser.add_argument("--poll", type=float, default=5, help="seconds between idle claims (5)")
    parser.add_argument("--lease", type=float, default=30, help="seconds that a lease lasts (30)")
    parser.add_argument("--batch", type=int, default=1, help="jobs claimed at once (1)")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    Worker(parser.parse_args()).run()


if __name__ == "__main__":
    main()
