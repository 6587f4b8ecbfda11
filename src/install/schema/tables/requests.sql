-- The key is random because a logical subscriber writes here too and has its own sequences.
CREATE TABLE recur.requests (
    id uuid PRIMARY KEY,
    action text NOT NULL,
    job_id bigint CHECK ((job_id IS NOT NULL) = (action = 'cancel')),
    schedule_id bigint,
    subject_id bigint,
    limit_name text COLLATE "C",
    limit_key text COLLATE "C",
    due_at timestamptz NOT NULL DEFAULT '-infinity',
    made_at timestamptz NOT NULL DEFAULT now()
);

COMMENT ON TABLE recur.requests IS 'Internal: what the scheduler must do once a row is unlocked or a time has come.';
COMMENT ON COLUMN recur.requests.id IS 'Random.';
COMMENT ON COLUMN recur.requests.action IS 'What to do: cancel a job, notify of its failure, or see which jobs a gate lets through.';
COMMENT ON COLUMN recur.requests.job_id IS 'The job to cancel.';
COMMENT ON COLUMN recur.requests.schedule_id IS 'The schedule that it concerns.';
COMMENT ON COLUMN recur.requests.subject_id IS 'The job whose run, unique_key or failure it concerns.';
COMMENT ON COLUMN recur.requests.limit_name IS 'The limit, step or schedule to look at.';
COMMENT ON COLUMN recur.requests.limit_key IS 'The key to look at.';
COMMENT ON COLUMN recur.requests.due_at IS 'It waits until then.';
COMMENT ON COLUMN recur.requests.made_at IS 'Orders those that are due together.';

CREATE INDEX requests_cancel ON recur.requests (job_id) WHERE job_id IS NOT NULL;
COMMENT ON INDEX recur.requests_cancel IS 'Finds the cancel request of a job.';

CREATE INDEX requests_due ON recur.requests (due_at, made_at);
COMMENT ON INDEX recur.requests_due IS 'What the scheduler does next.';

CREATE INDEX requests_by_limit ON recur.requests (limit_name, limit_key, due_at, made_at)
    WHERE limit_name IS NOT NULL;
COMMENT ON INDEX recur.requests_by_limit IS 'Finds the requests of a limit.';
