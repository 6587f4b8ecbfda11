"""Jobs in a database that has another extension, beside plain jobs in one that has none."""

import sys
from dataclasses import dataclass, field
from functools import partial

import effects
from harness import Bench
from results import RATE, Row
from server import Session
from systems import pg_recur


@dataclass(frozen=True)
class Case:
    label: str
    extensions: tuple[str, ...] = ()
    target: float | None = None
    command: str = effects.COMMAND
    settings: dict[str, str] = field(default_factory=dict)


PLAIN = Case("plain jobs")
POSTGIS = ("postgis", "postgis_raster", "postgis_topology")
CASES = (
    Case("Drain with PostGIS installed", POSTGIS, 0.8),
    Case("Jobs that each use postgis_raster", POSTGIS,
         command="INSERT INTO effects SELECT ST_UpperLeftX(ST_MakeEmptyRaster(2, 2, %s, 0, 1))"),
    Case("Drain with TimescaleDB installed", ("timescaledb",), 0.8,
         settings={"shared_preload_libraries": "timescaledb,pg_recur",
                   "max_worker_processes": "24", "timescaledb.telemetry_level": "off"}))


def _possible_cases(bench: Bench) -> list[Case]:
    with bench.server.connect("postgres") as session:
        available = {name for name, in session.rows("SELECT name FROM pg_available_extensions")}
    for missing in sorted({name for case in CASES for name in case.extensions} - available):
        print(f" ({missing} is not installed)", end="", file=sys.stderr)
    return [case for case in CASES if available.issuperset(case.extensions)]


def neighbours(bench: Bench) -> list[Row]:
    jobs = bench.size(10_000, 1_000)

    def drain(case: Case) -> dict[str, float]:
        def load(session: Session, count: int) -> None:
            for extension in case.extensions:
                session.run(f"CREATE EXTENSION {extension}")
            # Or the jobs would share the disk with what that has written.
            session.run("CHECKPOINT")
            pg_recur.enqueue(session, count, case.command)

        return {case.label: pg_recur.drain_rate(bench.server, jobs, case.settings, load)}

    cases = _possible_cases(bench)
    figures = bench.interleave([partial(drain, case) for case in (PLAIN, *cases)])
    return [Row(case.label, RATE, figures[case.label], PLAIN.label, figures[PLAIN.label],
                case.target) for case in cases]
