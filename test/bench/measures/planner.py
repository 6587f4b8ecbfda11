"""The planner's speed: natively, from SQL, and far behind."""

import re
import subprocess
import time
from itertools import product

from harness import CHECKOUT, Bench, Failure, expect
from results import Row
from server import Session
from systems import pg_recur

ZONE = "America/New_York"

# By the name that planner_bench.cpp prints: the label, and the target in nanoseconds.
NATIVE = {"parse_next_utc": ("Parse and next, in UTC", 200),
          "parse_next_zone": ("Parse and next, in a zone", 400),
          "rule_next_at_start": ("Parse and next of a rule, in a zone", 2000),
          "rule_next_seven_years_on": ("The same, seven years after DTSTART", 2000)}

EXPRESSIONS = ["* * * * *", "*/15 * * * *", "0 2 * * *", "0 9 * * 1-5", "30 4 1,15 * *",
               "0 0 1 1 *", "*/10 * * * * *", "0 */6 * * *", "5,35 8-18 * * 1-5", "0 0 13 * 5"]

TEN_YEARS_BEHIND = """
SELECT count(*) FILTER (WHERE cardinality(occurrences) + skipped = 3653 * 86400 + 1 + n)
FROM generate_series(1, %s) n,
     recur.cron_plan('* * * * * *', '2016-01-01 00:00Z',
                     timestamptz '2026-01-01 00:00Z' + make_interval(secs => n), %s, %s)"""


def _native() -> dict[str, float]:
    done = subprocess.run(["make", "--silent", "-C", str(CHECKOUT / "test" / "unit"), "bench"],
                          capture_output=True, text=True)
    lines = re.findall(r"^(.+)\t([0-9.]+)$", done.stdout, re.MULTILINE)
    if done.returncode != 0 or not lines:
        raise Failure(f"make -C test/unit bench: {done.stdout}{done.stderr}")
    return {name: float(nanoseconds) for name, nanoseconds in lines}


def _seconds(session: Session, rows: int, query: str, *parameters: object) -> float:
    """The best of three runs of a query that counts its right answers."""
    runs = []
    for _ in range(3):
        started = time.perf_counter()
        right = session.value(query, *parameters)
        runs.append(time.perf_counter() - started)
        expect("right answers", right, rows)
    return min(runs)


def _in_sql(bench: Bench) -> dict[str, float]:
    rows, plans = bench.size(200_000, 20_000), bench.size(100, 10)
    with pg_recur.fresh(bench.server) as session:
        session.run("SET max_parallel_workers_per_gather = 0")
        # No two neighbouring rows share an expression, and the instants cover a year.
        session.run("""
            CREATE TABLE inputs AS
            SELECT (%s::text[])[1 + mod(n, %s)] AS cron,
                   timestamptz '2026-01-01 00:00Z' + make_interval(secs => mod(n::bigint * 104729,
                                                                               365 * 86400)) AS t
            FROM generate_series(1, %s) n""", EXPRESSIONS, len(EXPRESSIONS), rows)
        session.run("VACUUM ANALYZE inputs")

        def nanoseconds(condition: str, *parameters: object) -> float:
            query = f"SELECT count(*) FROM inputs WHERE {condition}"
            return 1e9 * _seconds(session, rows, query, *parameters) / rows

        scan = nanoseconds("t > '-infinity'")
        return {
            "cron_next": nanoseconds("recur.cron_next(cron, t, %s) > t", ZONE) - scan,
            "date_trunc": nanoseconds("date_trunc('day', t, %s) <= t", ZONE) - scan,
            "cron_plan": max(
                1000 * _seconds(session, plans, TEN_YEARS_BEHIND, plans, zone, policy) / plans
                for zone, policy in product(("UTC", ZONE), ("skip", "backfill", "coalesce"))),
        }


def planner(bench: Bench) -> list[Row]:
    figures = bench.interleave([_native, lambda: _in_sql(bench)])
    for name in NATIVE:
        if not figures[name]:
            raise Failure(f'make -C test/unit bench printed no figure "{name}"')
    return [*(Row(label, "ns", figures[name], target=target)
              for name, (label, target) in NATIVE.items()),
            Row("cron_next in SQL, in a zone", "ns", figures["cron_next"],
                "date_trunc", figures["date_trunc"], 3),
            Row("cron_plan, every second, ten years behind", "ms", figures["cron_plan"], target=1)]
