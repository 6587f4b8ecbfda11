"""Kinds of work whose cost could grow with its square, each at two sizes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import effects
from harness import Bench, expect, wait_until
from results import Row
from server import Session
from systems import pg_recur

# Does `size` of its work as the owner, and returns the seconds that it took.
Work = Callable[[Session, int], float]


@contextmanager
def _old_snapshot(owner: Session) -> Iterator[None]:
    with owner.another() as reader:
        reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
        effects.count(reader)
        yield


def _timed(owner: Session, query: str, wanted: int, *parameters: object) -> float:
    started = time.monotonic()
    expect("calls that took effect", owner.value(query, *parameters), wanted)
    return time.monotonic() - started


def _span(owner: Session, jobs: int) -> float:
    taken = effects.times(owner, jobs)
    return max(taken) - min(taken)


def _narrow_limit(owner: Session, size: int) -> float:
    owner.run("SELECT recur.set_limit('l', max_running => 2)")
    with _old_snapshot(owner):
        owner.run("""
            SELECT count(recur.enqueue(format(%s, n), limit_name => 'l'))
            FROM generate_series(1, %s) n""", effects.COMMAND, size)
        return _span(owner, size)


def _again(call: str, options: str, owner: Session, size: int) -> float:
    """A job that has itself run `size` times."""
    owner.run(f"""
        CREATE SEQUENCE turn;
        CREATE PROCEDURE again() LANGUAGE plpgsql AS $$
        BEGIN
            INSERT INTO effects VALUES (nextval('turn'));
            IF currval('turn') < {size} THEN
                PERFORM {call};
            END IF;
        END $$""")
    with _old_snapshot(owner):
        owner.run(f"SELECT recur.enqueue('CALL again()'{options})")
        return _span(owner, size)


def _fill_limit(owner: Session, width: int, jobs: int) -> None:
    owner.run("SELECT recur.set_limit('l', max_running => %s::int)", width)
    owner.run("""
        SELECT count(recur.enqueue(queue => 'q', limit_name => 'l'))
        FROM generate_series(1, %s)""", jobs)


def _wide_limit(owner: Session, size: int) -> float:
    _fill_limit(owner, size, 2 * size)
    started, left = time.monotonic(), 2 * size
    while left > 0:
        while owner.value("SELECT count(*) FROM recur.claim('q', 100)"):
            pass
        left -= owner.value("""
            SELECT count(*) FILTER (WHERE recur.complete(id, attempt))
            FROM recur.jobs WHERE state = 'running'""")
    return time.monotonic() - started


def _replace(owner: Session, size: int) -> float:
    return _timed(owner, """
        SELECT count(recur.enqueue(queue => 'q', payload => to_jsonb(n), unique_key => 'k',
                                   on_duplicate => 'replace'))
        FROM generate_series(1, %s) n""", size, size)


def _cancel(owner: Session, size: int) -> float:
    _fill_limit(owner, 2, size)
    return _timed(owner, "SELECT count(*) FILTER (WHERE recur.cancel(id)) FROM recur.jobs", size)


def _run(first_before: str, last_before: str, owner: Session, size: int) -> float:
    """Step n comes after the steps between these two expressions."""
    started = owner.clock()
    owner.run("SELECT recur.enqueue(%s)", f"""
        SELECT count(recur.step(n::text, format('{effects.COMMAND}', n), ARRAY(
            SELECT generate_series(greatest({first_before}, 1), {last_before})::text)))
        FROM generate_series(1, {size}) n, (SELECT {size}) AS run (steps)""")
    last = max(effects.times(owner, size))
    wait_until("the run's end", lambda: owner.value("SELECT state = 'succeeded' FROM recur.runs"))
    return last - started


FOLLOW = ", unique_key => 'k', on_duplicate => 'follow'"

KINDS: dict[str, tuple[Work, int]] = {
    "{:,} jobs under max_running => 2, under an old snapshot": (_narrow_limit, 10_000),
    "{:,} snoozes of one job, under an old snapshot":
        (partial(_again, "recur.snooze('0')", ""), 10_000),
    "{:,} jobs that follow on one key, under an old snapshot":
        (partial(_again, f"recur.enqueue('CALL again()'{FOLLOW})", FOLLOW), 10_000),
    "Claiming and completing twice {:,} jobs under a limit that wide": (_wide_limit, 10_000),
    "{:,} calls that replace one job, in a transaction": (_replace, 40_000),
    "Cancelling {:,} jobs under a limit, in a statement": (_cancel, 6_000),
    "A run of {:,} steps, each after the ten before": (partial(_run, "n - 10", "n - 1"), 1_000),
    "A run of {:,} steps side by side, and joined by the last":
        (partial(_run, "1", "CASE WHEN n = steps THEN n - 1 END"), 1_000),
    "A run of {:,} steps in a tree": (partial(_run, "n / 2", "n / 2"), 1_000),
}


def flat(bench: Bench) -> list[Row]:
    def trial(label: str, work: Work, size: int) -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session, session.another() as owner:
            return {label.format(size): 1000 * work(owner, size)}

    rows = []
    for label, (work, full) in KINDS.items():
        large = bench.size(full, 1_000)
        small = large // 10
        figures = bench.interleave([partial(trial, label, work, size) for size in (small, large)])
        rows.append(Row(label.format(large), "ms", figures[label.format(large)],
                        f"{small:,}", figures[label.format(small)], 20))
    return rows
