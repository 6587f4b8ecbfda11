"""graphile-worker, with its local queue and batched completion on."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import effects
from harness import expect
from server import Server, Session
from systems import node

ENQUEUE_ONE = "graphile_worker.add_job('effect', json_build_object('n', %s::int))"


def working(session: Session, workers: int) -> AbstractContextManager[None]:
    return node.running("graphile_worker.cjs", session, workers, node.LOCAL_QUEUE)


@contextmanager
def fresh(server: Server) -> Iterator[Session]:
    """At the end, every job must have been completed."""
    with server.fresh({}) as session:
        effects.create(session)
        with working(session, 1):
            pass  # It installs its schema as it starts.
        yield session
        expect("jobs left", session.value("SELECT count(*) FROM graphile_worker.jobs"), 0)


def drain_rate(server: Server, jobs: int, workers: int) -> float:
    with fresh(server) as session:
        session.run("""
            SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
                SELECT ROW('effect', json_build_object('n', n), NULL, NULL, NULL, NULL, NULL,
                           NULL)::graphile_worker.job_spec
                FROM generate_series(1, %s) n))""", jobs)
        session.run("VACUUM ANALYZE graphile_worker._private_jobs")
        with working(session, workers):
            return effects.rate(session, jobs)
