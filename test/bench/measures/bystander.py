"""How late one role's every-second schedule runs beside another role's load."""

import time
from collections.abc import Callable
from functools import partial

import processes
from harness import Bench, Failure, expect, wait_until
from results import Row
from server import Session
from systems import pg_recur

SETTINGS = {**pg_recur.SETTINGS, "max_prepared_transactions": "2"}

# Brings about a load of this size as the owner, and returns when the server has dealt with it.
Load = Callable[[Session, int], None]


def _settle(owner: Session) -> None:
    with owner.another("postgres") as admin:
        wait_until("the requests", lambda: not admin.value(
            "SELECT EXISTS (SELECT FROM recur.requests WHERE due_at <= now())"))


def _costly_rule(owner: Session, _: int) -> None:
    """About the longest count that is accepted beside a calendar."""
    owner.run("SELECT recur.set_calendar('c')")
    owner.run("""
        SELECT recur.schedule('rule', 'FREQ=SECONDLY;INTERVAL=7;COUNT=4000000', 'SELECT',
                              calendar => 'c', when_closed => 'next', catch_up => 'coalesce',
                              starts_at => now() - interval '320 days')""")
    time.sleep(8)


def _many_keys(owner: Session, size: int) -> None:
    owner.run("SELECT recur.set_limit('l', max_running => 1)")
    owner.run("""
        SELECT count(recur.enqueue(queue => 'q', limit_name => 'l', limit_key => (n / 2)::text))
        FROM generate_series(0, %s - 1) n""", size)
    _settle(owner)
    # A change of the limit reviews every key, and so does the scheduler's sweep.
    owner.run("SELECT recur.set_limit('l', max_running => 1, per => '2 s')")
    _settle(owner)
    with owner.another("postgres") as admin:
        admin.run("SELECT pg_reload_conf()")
    time.sleep(5)


def _due_into_full_limit(owner: Session, size: int) -> None:
    owner.run("SELECT recur.set_limit('l', max_running => 0)")
    due = owner.clock() + 1 + size / 10_000
    owner.run("""
        SELECT count(recur.enqueue('SELECT', to_timestamp(%s), limit_name => 'l'))
        FROM generate_series(1, %s)""", due, size)
    wait_until("the jobs to be blocked", lambda: owner.value(
        "SELECT count(*) FROM recur.jobs WHERE blocked_by = 'limit'") == size)


def _many_limits(owner: Session, size: int) -> None:
    with owner.connection.transaction():
        owner.run("SELECT count(recur.set_limit(n::text, 1)) FROM generate_series(1, %s) n", size)
        expect("jobs", owner.value("""
            SELECT count(recur.enqueue(queue => 'q', limit_name => n::text))
            FROM generate_series(1, %s) n""", size), size)


def _waiting_calendar(owner: Session, _: int) -> None:
    owner.run("SELECT recur.set_calendar('c')")
    with owner.another() as holder:
        holder.run("BEGIN; SELECT recur.schedule('held', '0 0 * * *', 'SELECT', calendar => 'c')")
        owner.run("""
            SET lock_timeout = '3 s';
            DO $$ BEGIN
                PERFORM recur.set_calendar('c', weekend => '{7}');
            EXCEPTION WHEN lock_not_available THEN END $$""")


LOADS: dict[str, tuple[Load, int]] = {
    "a rule that counts millions of runs": (_costly_rule, 0),
    "{:,} waiting jobs, two to a limit key": (_many_keys, 200_000),
    "{:,} jobs that come due into a full limit": (_due_into_full_limit, 50_000),
    "{:,} limits set and used in a transaction": (_many_limits, 20_000),
    "a set_calendar that waits for a lock": (_waiting_calendar, 0),
}


def _worst_lateness(bench: Bench, load: Load, size: int) -> float:
    with pg_recur.fresh(bench.server, SETTINGS) as session, session.another() as owner:
        session.run("""
            SELECT recur.schedule('beat', '* * * * * *', 'SELECT', catch_up => 'backfill')""")

        def wait_for_beats(count: int) -> None:
            since = session.clock()
            wait_until("the schedule", lambda: count <= session.value("""
                SELECT count(*) FROM recur.jobs
                WHERE schedule_id = 1 AND finished_at IS NOT NULL AND run_id IS NULL
                  AND scheduled_for > to_timestamp(%s)""", since))

        wait_for_beats(1)
        load(owner, size)
        wait_for_beats(2)
        return session.value("""
            SELECT 1000 * date_part('epoch', max(started_at - scheduled_for))
            FROM recur.jobs WHERE schedule_name = 'beat'""")


def _cpu_beside_prepared(bench: Bench) -> dict[str, float]:
    """A transaction that stays prepared has changed waiting jobs of each kind, and running ones."""
    seconds = bench.size(10, 2)
    with pg_recur.fresh(bench.server, SETTINGS) as session, session.another() as owner:
        owner.run("""
            SELECT recur.set_limit('l', max_running => 1);
            SELECT recur.schedule('s', '* * * * * *', 'SELECT');
            SELECT recur.enqueue(command, now() + '1 s', queue => queue, limit_name => limit_name,
                                 expires_after => expires_after)
            FROM (VALUES ('SELECT', NULL), (NULL, 'q')) AS kind (command, queue),
                 unnest('{l, NULL}'::text[]) limit_name,
                 unnest('{0.1 s, NULL}'::interval[]) expires_after""")
        owner.run("""
            SELECT recur.set_limit('keys', max_running => 1);
            SELECT recur.enqueue(queue => 'keys', limit_name => 'keys', limit_key => n::text)
            FROM generate_series(1, 2000) n;
            SELECT FROM recur.claim('keys', 2000, '1 hour')""")
        owner.run("""
            BEGIN;
            SELECT recur.extend_lease(id, attempt, '1 hour') FROM recur.jobs WHERE queue = 'keys';
            SELECT recur.cancel(id) FROM recur.jobs WHERE schedule_id IS NULL AND state = 'pending';
            SELECT recur.pause('s');
            PREPARE TRANSACTION 'open'""")
        try:
            owner.run("""
                SELECT recur.enqueue('SELECT', limit_name => 'l');
                SELECT recur.enqueue(queue => 'keys', limit_name => 'keys', limit_key => n::text)
                FROM generate_series(1, 2000) n""")
            time.sleep(bench.size(15, 2))
            workers = pg_recur.workers(bench.server)
            before = processes.cpu_seconds(workers)
            time.sleep(seconds)
            if len(workers) < 2:
                raise Failure("no worker was waiting for the jobs")
            return {"cpu": 100 * max(processes.cpu_seconds(workers) - before, 0) / seconds}
        finally:
            owner.run("ROLLBACK PREPARED 'open'")


def bystander(bench: Bench) -> list[Row]:
    def trial(label: str, load: Load, size: int) -> dict[str, float]:
        return {label: _worst_lateness(bench, load, size)}

    rows = []
    for label, (load, full) in LOADS.items():
        for size in sorted({full // 10, bench.size(full, full // 10)}):
            sized = f"Worst lateness of another role beside {label.format(size)}"
            figures = bench.interleave([partial(trial, sized, load, size)], rounds=1)
            rows.append(Row(sized, "ms", figures[sized], target=100))
    figures = bench.interleave([partial(_cpu_beside_prepared, bench)], rounds=1)
    return [*rows, Row("CPU while a prepared transaction has changed 2,000 jobs", "% of a core",
                       figures["cpu"], target=5)]
