"""pg_cron with its defaults: 32 jobs at once, each on a new connection, and a row of history.

Debian 12's pg_cron fires only on the minute. In place of waiting for one, the server is restarted
with its clock set just before.
"""

import time

import effects
from harness import Failure, expect, wait_until
from server import OWNER, Server, Session

SETTINGS = {"shared_preload_libraries": "pg_cron"}
LEAD_SECONDS = 2


def add_jobs(session: Session, count: int, cron: str, command: str = effects.COMMAND) -> None:
    session.run("""
        INSERT INTO cron.job (schedule, command, nodename, nodeport, username)
        SELECT %s, format(%s, n), %s, 5432, %s FROM generate_series(1, %s) n""",
                cron, command, str(session.host), OWNER, count)


def add_sleeping_jobs(session: Session, count: int) -> None:
    add_jobs(session, count, time.strftime("%M %H %d %m *", time.gmtime(time.time() + 32 * 86400)))


def succeeded(session: Session) -> int:
    return session.value("SELECT count(*) FROM cron.job_run_details WHERE status = 'succeeded'")


def run_at_start(server: Server, settings: dict[str, str], clock: float | None = None) -> None:
    """Restarts, and returns once pg_cron has read its jobs and run one, which warms its caches."""
    with server.connect() as session:
        add_jobs(session, 1, "@reboot", "SELECT count(*) FROM effects")
    server.restart(settings, clock)
    with server.connect() as session:
        wait_until("pg_cron's first job", lambda: succeeded(session))


def fire_together(server: Server, count: int) -> list[float]:
    """How many seconds after their common due time each of `count` jobs took effect."""
    with server.fresh(SETTINGS) as setup:
        effects.create(setup)
        setup.run("CREATE EXTENSION pg_cron")
        due = (int(time.time()) // 60 + 3) * 60
        add_jobs(setup, count, time.strftime("%M %H * * *", time.gmtime(due)))
        run_at_start(server, SETTINGS, due - LEAD_SECONDS)
        with server.connect() as session:
            remaining = due - session.clock()
            if not 0 < remaining <= LEAD_SECONDS:
                raise Failure(f"pg_cron was ready {remaining:.1f} s before its jobs were due")
            # Polling at the due time would compete with the job.
            time.sleep(remaining + 0.1)
            delays = [at - due for at in effects.times(session, count)]
            wait_until("pg_cron's history", lambda: succeeded(session) > count)
            expect("pg_cron's runs", succeeded(session), count + 1)
            return delays
