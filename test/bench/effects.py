"""The work of every system: job n inserts one row. All times are read from these rows."""

from harness import expect, wait_until
from server import OWNER, Session

# For SQL's format(), as a bound parameter.
COMMAND = "INSERT INTO effects VALUES (%s)"


def create(session: Session) -> None:
    session.run("CREATE TABLE effects (n int NOT NULL, at timestamptz DEFAULT clock_timestamp())")
    session.run(f"ALTER TABLE effects OWNER TO {OWNER}")


def count(session: Session) -> int:
    return session.value("SELECT count(*) FROM effects")


def wait_for(session: Session, jobs: int) -> None:
    wait_until(f"{jobs:,} effects", lambda: count(session) >= jobs)


def times(session: Session, jobs: int) -> list[float]:
    """When each of the jobs 1 to `jobs` took effect. Each must do so exactly once."""
    wait_for(session, jobs)
    rows = session.rows("SELECT n, date_part('epoch', at) FROM effects ORDER BY n")
    expect("effects", len(rows), jobs)
    expect("jobs with an effect", len({n for n, _ in rows if 1 <= n <= jobs}), jobs)
    return [at for _, at in rows]


def rate(session: Session, jobs: int) -> float:
    """Jobs a second from the first effect to the last, which leaves out a system's start-up."""
    taken = times(session, jobs)
    return (jobs - 1) / (max(taken) - min(taken))
