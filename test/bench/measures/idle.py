"""What schedules cost while none is due."""

import time
from functools import partial

import effects
import processes
from harness import Bench, expect
from results import PG_CRON, Row
from server import Server
from systems import pg_cron, pg_recur

# Resident memory moves by a few pages from run to run.
THE_SAME = 1.05


def _cpu_seconds(server: Server) -> tuple[float, float]:
    """pg_recur's workers come and go, so it is charged for every process that has ended."""
    postmaster = server.postmaster()
    return (processes.cpu_seconds(pg_recur.workers(server))
            + processes.cpu_seconds_of_ended(postmaster),
            processes.cpu_seconds(processes.titled(postmaster, "pg_cron launcher")))


def cpu(bench: Bench) -> list[Row]:
    # Both have work to do once a minute, so a shorter time would flatter them.
    count, seconds = bench.size(10_000, 1_000), bench.size(60, 2)
    server = bench.server
    settings = {"shared_preload_libraries": "pg_recur" if bench.alone else "pg_recur,pg_cron",
                "autovacuum": "off"}

    def both_at_once() -> dict[str, float]:
        with pg_recur.fresh(server, settings) as session:
            pg_recur.load_sleeping_schedules(session, count)
            if bench.alone:
                server.restart(settings)
            else:
                session.run("CREATE EXTENSION pg_cron")
                pg_cron.add_sleeping_jobs(session, count)
                pg_cron.run_at_start(server, settings)
            time.sleep(1)
            expect("pg_recur launchers", len(pg_recur.workers(server, "launcher")), 1)
            before = _cpu_seconds(server)
            time.sleep(seconds)
            ours, theirs = (100 * max(end - start, 0) / seconds
                            for start, end in zip(before, _cpu_seconds(server)))
            with server.connect() as check:
                expect("effects", effects.count(check), 0)
            return {"ours": ours} if bench.alone else {"ours": ours, PG_CRON: theirs}

    figures = bench.interleave([both_at_once], rounds=1)
    return [Row(f"Idle CPU, {count:,} schedules", "% of a core", figures["ours"],
                PG_CRON, figures[PG_CRON], 0.1)]


def footprint(bench: Bench) -> list[Row]:
    few, many = bench.size(10_000, 1_000), bench.size(1_000_000, 10_000)
    server = bench.server

    def ours(name: str, count: int) -> dict[str, float]:
        with pg_recur.fresh(server) as session, session.another() as owner:
            pg_recur.load_sleeping_schedules(session, count)
            # With nothing due, only the launcher would be there to measure.
            owner.run("SELECT recur.schedule('s', '* * * * * *', 'INSERT INTO effects VALUES (1)')")
            effects.wait_for(session, 2)
            return {name: pg_recur.private_megabytes(server)}

    def theirs(name: str, count: int) -> dict[str, float]:
        with server.fresh(pg_cron.SETTINGS) as session:
            effects.create(session)
            session.run("CREATE EXTENSION pg_cron")
            pg_cron.add_sleeping_jobs(session, count)
            pg_cron.run_at_start(server, pg_cron.SETTINGS)
            launchers = processes.titled(server.postmaster(), "pg_cron launcher")
            expect("pg_cron launchers", len(launchers), 1)
            return {name: processes.private_megabytes(launchers[0])}

    figures = bench.interleave([partial(ours, "few", few), partial(ours, "many", many)],
                               [partial(theirs, "their few", few),
                                partial(theirs, "their many", many)], rounds=1)
    label = "Worker memory, {:,} schedules".format
    return [Row(label(few), "MiB", figures["few"], PG_CRON, figures["their few"]),
            Row(label(many), "MiB", figures["many"], PG_CRON, figures["their many"]),
            Row(label(many), "MiB", figures["many"], f"{few:,} schedules", figures["few"],
                THE_SAME)]
