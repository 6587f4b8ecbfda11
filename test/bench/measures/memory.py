"""Whether the workers' memory grows over a long run of jobs, some of which fail."""

import effects
from harness import Bench, expect, wait_until
from results import Row
from server import Session
from systems import pg_recur

BATCHES = 20
FLAT = 1.05

# Of every twenty jobs, one command and one handler fail.
HANDLER = """
CREATE FUNCTION effect(payload jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO effects VALUES ((payload->>'n')::int);
    ASSERT mod((payload->>'n')::int, 20) <> 10, 'this job is meant to fail';
END
$$"""

ENQUEUE = """
SELECT max(CASE WHEN mod(n, 5) = 0 AND mod(n, 20) <> 0
                THEN recur.enqueue(handler => 'effect', payload => jsonb_build_object('n', n),
                                   max_attempts => 1)
                ELSE recur.enqueue(format(%s, CASE mod(n, 20) WHEN 0 THEN n || ' / 0'
                                                              ELSE n::text END),
                                   max_attempts => 1)
           END)
FROM generate_series(%s::int, %s::int) n"""


def _wait_for_job(session: Session, job: int) -> None:
    wait_until(f"job {job}", lambda: session.value(
        "SELECT finished_at IS NOT NULL FROM recur.jobs WHERE id = %s", job), pause=0.25)


def _expect_outcomes(session: Session, jobs: int) -> None:
    wait_until("the last jobs", lambda: not session.value("""
        SELECT count(*) FROM recur.jobs WHERE schedule_id IS NULL AND finished_at IS NULL"""))
    failing = jobs // 10
    expect("outcomes", session.rows("""
        SELECT state, count(*) FROM recur.jobs WHERE schedule_id IS NULL GROUP BY 1 ORDER BY 1"""),
           [("failed", failing), ("succeeded", jobs - failing)])
    expect("errors", session.value("SELECT count(*) FROM recur.job_errors"), failing)
    expect("effects", effects.count(session), jobs - failing)
    expect("jobs with an effect", session.value("SELECT count(DISTINCT n) FROM effects"),
           jobs - failing)


def memory(bench: Bench) -> list[Row]:
    jobs = bench.size(1_000_000, 4_000)
    batch = jobs // BATCHES

    def trial() -> dict[str, float]:
        with pg_recur.fresh(bench.server) as session, session.another() as owner:
            owner.run(HANDLER)
            # These keep the scheduler at work too.
            owner.run("""
                SELECT recur.schedule('s' || n, '* * * * * *', 'SELECT 1', overlap => 'allow')
                FROM generate_series(1, 20) n""")
            # One batch is always waiting, so that no executor runs dry and leaves.
            sizes = []
            last = owner.value(ENQUEUE, effects.COMMAND, 1, batch)
            for done in range(batch, jobs + 1, batch):
                awaited = last
                if done < jobs:
                    last = owner.value(ENQUEUE, effects.COMMAND, done + 1, done + batch)
                _wait_for_job(session, awaited)
                sizes.append(pg_recur.private_megabytes(bench.server))
            _expect_outcomes(session, jobs)
            # The peak, since an executor that retires takes a leak with it.
            return {"early": sizes[0], "peak": max(sizes[1:])}

    figures = bench.interleave([trial], rounds=1)
    return [Row(f"Worker memory, peak over {jobs:,} jobs", "MiB", figures["peak"],
                f"after {batch:,}", figures["early"], FLAT)]
