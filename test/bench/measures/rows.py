"""recur.purge and recur.new_rows, beside the plain statements that they replace."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from statistics import median

from harness import Bench, expect, wait_until
from results import Row
from server import OWNER, Session
from systems import pg_recur

NEVER = "0 0 29 2 *"
ROLL_UP = """
    INSERT INTO hourly SELECT date_trunc('hour', at), count(*) FROM {} GROUP BY 1
    ON CONFLICT (hour) DO UPDATE SET n = hourly.n + excluded.n"""
NEW_ROWS = ROLL_UP.format("recur.new_rows(NULL::events)")


@contextmanager
def _events(bench: Bench, rows: int, *indexes: str) -> Iterator[Session]:
    """The owner's session, with a table of events from 200 days ago until now."""
    with pg_recur.fresh(bench.server) as admin, admin.another() as owner:
        owner.run("""
            CREATE TABLE events (id bigint GENERATED ALWAYS AS IDENTITY, at timestamptz, kind int)
                WITH (autovacuum_enabled = off);
            CREATE TABLE hourly (hour timestamptz PRIMARY KEY, n bigint)""")
        owner.run("""
            INSERT INTO events (at, kind)
            SELECT now() - interval '200 days' * (1 - n / %s::float8), n %% 10
            FROM generate_series(1, %s::int) n""", rows, rows)
        for column in indexes:
            owner.run(f"CREATE INDEX ON events ({column})")
        owner.run("VACUUM ANALYZE events")
        admin.run("CHECKPOINT")
        yield owner


def _timed(session: Session, statement: str) -> float:
    started = time.monotonic()
    session.run(statement)
    return time.monotonic() - started


def _seconds_of(owner: Session, call: str) -> float:
    """From the call until its job, and all that follow it, have succeeded."""
    first = owner.value(call)
    wait_until("the jobs", lambda: owner.value(
        "SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs WHERE id >= %s", first),
        patience=600)
    failed, seconds = owner.row("""
        SELECT count(*) FILTER (WHERE state <> 'succeeded'),
               date_part('epoch', max(finished_at) - min(scheduled_for))
        FROM recur.jobs WHERE id >= %s""", first)
    expect("jobs that did not succeed", failed, 0)
    return float(seconds)


def _purge(owner: Session, payload: str) -> tuple[float, float]:
    """Its time, and the oldest age in which its transaction was seen."""
    job = owner.value("SELECT recur.enqueue(handler => 'recur.purge', payload => %s)", payload)
    ages = [0.0]

    def has_ended() -> bool:
        ended, age = owner.row("""
            SELECT finished_at IS NOT NULL,
                   (SELECT date_part('epoch', max(clock_timestamp() - xact_start))
                    FROM pg_stat_activity WHERE backend_type = 'pg_recur executor')
            FROM recur.jobs WHERE id = %s""", job)
        ages.append(age or 0)
        return bool(ended)

    wait_until("the purge", has_ended, patience=600)
    finished, seconds = owner.row("""
        SELECT output -> 'finished', date_part('epoch', finished_at - scheduled_for)
        FROM recur.jobs WHERE id = %s""", job)
    expect("whether the purge finished", finished, True)
    return seconds, max(ages)


def purge(bench: Bench) -> list[Row]:
    rows = bench.size(10_000_000, 1_000_000)
    kinds = {"with an index": ("at",), "with no index": ()}

    def trial(kind: str, way: str) -> dict[str, float]:
        with _events(bench, rows, *kinds[kind]) as owner, owner.another() as reader:
            # A moment later this row is old too, and the next is not.
            keep = owner.value("SELECT (now() - at)::text FROM events WHERE id = %s", rows // 2)
            figures = {}
            if way == "held":
                reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM hourly")
            if way == "plain":
                seconds = _timed(owner, f"DELETE FROM events WHERE at < now() - interval '{keep}'")
            else:
                seconds, figures[f"{kind} {way} longest"] = _purge(
                    owner, f'{{"table_name": "events", "column_name": "at", "keep": "{keep}"}}')
            expect("the first row left", owner.value("SELECT min(id) FROM events"), rows // 2 + 1)
            return {f"{kind} {way}": seconds, **figures}

    figures = bench.interleave(
        [partial(trial, kind, way) for kind in kinds for way in ("plain", "purge", "held")])
    label = f"A purge of half of {rows:,} rows"
    longest = zip(*(values for name, values in figures.items() if name.endswith("longest")))
    return [
        *(Row(f"{label}, {kind}", "s", figures[f"{kind} purge"],
              "one DELETE", figures[f"{kind} plain"], 1 / 0.5) for kind in kinds),
        *(Row(f"{label}, {kind}, under an old snapshot", "s", figures[f"{kind} held"],
              "without", figures[f"{kind} purge"], 1 / 0.7) for kind in kinds),
        Row("A purge's longest transaction", "s", [max(each) for each in longest], target=1)]


def _schedule(owner: Session, cron: str) -> None:
    owner.run("SELECT recur.schedule('roll-up', %s, %s, new_rows_of => 'events')", cron, NEW_ROWS)


def _expect_all_counted(owner: Session, first_id: int = 1) -> None:
    expect("rows in the roll-up", owner.value("SELECT sum(n) FROM hourly"),
           owner.value("SELECT count(*) FROM events WHERE id >= %s", first_id))


def _whole_table(bench: Bench, rows: int) -> dict[str, float]:
    with _events(bench, rows, "id") as owner:
        owner.run("SELECT count(*) FROM events")
        plain = _timed(owner, ROLL_UP.format("events"))
        owner.run("TRUNCATE hourly")
        _schedule(owner, NEVER)
        ours = _seconds_of(owner, "SELECT recur.trigger_now('roll-up')")
        _expect_all_counted(owner)
        return {"whole": ours, "plain": plain}


def _small_runs(bench: Bench, rows: int) -> dict[str, float]:
    with _events(bench, rows, "id") as owner:
        _schedule(owner, NEVER)
        owner.run("SELECT recur.set_bookmark('roll-up', %s)", rows)
        runs = []
        for _ in range(15):
            owner.run("INSERT INTO events (at) SELECT now() FROM generate_series(1, 1000)")
            runs.append(_seconds_of(owner, "SELECT recur.trigger_now('roll-up')"))
        _expect_all_counted(owner, rows + 1)
        return {f"run {rows}": 1000 * median(runs)}


def _writers(bench: Bench, waits: bool) -> dict[str, float]:
    """The time of a commit, for four clients that insert a row each time."""
    seconds = bench.size(10, 2)
    with _events(bench, 1, "id") as owner:
        if waits:
            _schedule(owner, "* * * * * *")
        else:
            owner.run("CREATE TABLE mark AS SELECT 0::bigint AS id")
            owner.run("SELECT recur.schedule('roll-up', '* * * * * *', %s)",
                      ROLL_UP.format("events WHERE id > (SELECT id FROM mark)")
                      + "; UPDATE mark SET id = (SELECT max(id) FROM events)")
        subprocess.run(
            [bench.server.bindir / "pgbench", "--no-vacuum", "--file=-", f"--host={owner.host}",
             f"--username={OWNER}", "--client=4", f"--time={seconds}", owner.database],
            input="INSERT INTO events (at) VALUES (now())", text=True, check=True,
            capture_output=True)
        commits = owner.value("SELECT count(*) FROM events")
        runs = owner.value("SELECT count(*) FROM recur.jobs WHERE result ~ '^(INSERT|UPDATE)'")
        expect("that the schedule kept running", runs >= seconds - 1, True)
        if waits:
            wait_until("the last rows",
                       lambda: owner.value("SELECT sum(n) FROM hourly") == commits)
        return {f"writers {waits}": 1e6 * seconds / commits}


def new_rows(bench: Bench) -> list[Row]:
    large, small = bench.size(10_000_000, 1_000_000), bench.size(100_000, 10_000)
    figures = bench.interleave(
        [partial(_whole_table, bench, large), partial(_small_runs, bench, large),
         partial(_small_runs, bench, small), partial(_writers, bench, True),
         partial(_writers, bench, False)])
    return [
        Row(f"A roll-up of {large:,} rows by new_rows", "s", figures["whole"],
            "one statement", figures["plain"], 1 / 0.7),
        Row("From one writer's commit to the next, beside new_rows", "µs", figures["writers True"],
            "beside a plain schedule", figures["writers False"], 1 / 0.95),
        Row(f"A run with 1,000 new rows, on a table of {large:,}", "ms", figures[f"run {large}"],
            f"on one of {small:,}", figures[f"run {small}"], 1.5)]
