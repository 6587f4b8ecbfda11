"""The least that a durable queue in PostgreSQL can do: PL/pgSQL loops over two columns."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import psycopg

import effects
from harness import expect
from server import Server, Session

WORKERS = 4

SCHEMA = """
CREATE TABLE queue (id int PRIMARY KEY, state "char" NOT NULL DEFAULT 'p');
CREATE INDEX ON queue (id) WHERE state = 'p';

CREATE PROCEDURE work() LANGUAGE plpgsql AS $$
DECLARE
    job int;
BEGIN
    LOOP
        UPDATE queue SET state = 'r'
        WHERE id = (SELECT id FROM queue WHERE state = 'p'
                    ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
        RETURNING id INTO job;
        EXIT WHEN job IS NULL;
        SET LOCAL synchronous_commit = off;
        COMMIT;

        INSERT INTO effects VALUES (job);
        UPDATE queue SET state = 's' WHERE id = job;
        COMMIT;
    END LOOP;
END
$$"""


def _work(worker: Session) -> None:
    with suppress(psycopg.errors.QueryCanceled):
        worker.run("CALL work()")


@contextmanager
def draining(server: Server, jobs: int, settings: dict[str, str],
             when_loaded: Callable[[Session], None] | None = None) -> Iterator[Session]:
    """The loops run until the queue is empty or the block ends."""
    with server.fresh(settings) as session, ExitStack() as stack:
        effects.create(session)
        workers = [stack.enter_context(session.another()) for _ in range(WORKERS)]
        workers[0].run(SCHEMA)
        session.run("INSERT INTO queue SELECT generate_series(1, %s)", jobs)
        session.run("VACUUM ANALYZE queue")
        if when_loaded:
            when_loaded(session)
        for worker in workers:
            thread = threading.Thread(target=_work, args=[worker])
            thread.start()
            stack.callback(thread.join)
            stack.callback(worker.connection.cancel)
        yield session


def drain_rate(server: Server, jobs: int, settings: dict[str, str]) -> float:
    with draining(server, jobs, settings) as session:
        rate = effects.rate(session, jobs)
        expect_marks_to_match(session)
        return rate


def expect_marks_to_match(session: Session) -> None:
    expect("effects less marked rows", session.value("""
        SELECT (SELECT count(*) FROM effects) - (SELECT count(*) FROM queue WHERE state = 's')
        """), 0)
