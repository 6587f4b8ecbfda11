"""The private server. Each trial gets a new database and a restart with only its own library."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from harness import Failure

# The ordinary role that owns the jobs.
OWNER = "app"


class Session:
    """A connection in autocommit mode. Parameters are bound by the server."""

    def __init__(self, host: Path, database: str, user: str) -> None:
        self.host = host
        self.database = database
        self.connection = psycopg.connect(
            host=str(host), port=5432, dbname=database, user=user, autocommit=True
        )

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.connection.close()

    def another(self, user: str = OWNER) -> "Session":
        return Session(self.host, self.database, user)

    def run(self, query: str, *parameters: object) -> None:
        self.connection.execute(query, parameters or None)

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters or None).fetchall()

    def row(self, query: str, *parameters: object) -> tuple[Any, ...]:
        return self.rows(query, *parameters)[0]

    def value(self, query: str, *parameters: object) -> Any:
        return self.row(query, *parameters)[0]

    def clock(self) -> float:
        return self.value("SELECT date_part('epoch', clock_timestamp())")


class Server:
    def __init__(self, directory: Path, bindir: Path, as_server_user: list[str]) -> None:
        self.directory = directory
        self.log = directory / "server.log"
        self.bindir = bindir
        self.as_server_user = as_server_user
        self.administer(f"CREATE ROLE {OWNER} LOGIN")

    def connect(self, database: str = "bench") -> Session:
        return Session(self.directory, database, "postgres")

    def administer(self, statement: str) -> None:
        with self.connect("postgres") as session:
            session.run(statement)

    def postmaster(self) -> int:
        return int((self.directory / "data" / "postmaster.pid").read_text().split()[0])

    def restart(self, settings: dict[str, str], clock: float | None = None) -> None:
        """With `clock`, the server's clock starts at that Unix time, and runs at normal speed."""
        self._pg_ctl([], "stop", "--mode=fast")
        options = " ".join(f"-c {name}={value}" for name, value in settings.items())
        self._pg_ctl([] if clock is None else self._set_clock(clock),
                     "start", f"--log={self.log}", f"--options={options}")

    @contextmanager
    def database(self, name: str = "bench") -> Iterator[None]:
        self.administer(f"CREATE DATABASE {name} OWNER {OWNER}")
        try:
            yield
        finally:
            self.administer(f"DROP DATABASE {name} WITH (FORCE)")

    @contextmanager
    def fresh(self, settings: dict[str, str]) -> Iterator[Session]:
        """A superuser's session in a new database, just after a restart and so a checkpoint."""
        with self.database():
            self.restart(settings)
            with self.connect() as session:
                yield session

    def _set_clock(self, clock: float) -> list[str]:
        """scripts/bench has built the library from shift_clock.cpp."""
        return ["env", f"LD_PRELOAD={self.directory.parent / 'shift_clock.so'}",
                f"BENCH_CLOCK_SHIFT={1e6 * (clock - time.time()):.0f}"]

    def _pg_ctl(self, prefix: list[str], *arguments: str) -> None:
        done = subprocess.run(
            [*self.as_server_user, *prefix, str(self.bindir / "pg_ctl"),
             f"--pgdata={self.directory / 'data'}", "--timeout=120", *arguments],
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode != 0:
            raise Failure(f"pg_ctl {arguments[0]}: {done.stdout}")
