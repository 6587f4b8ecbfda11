CREATE TABLE recur.steps (
    run_id bigint NOT NULL,
    name text COLLATE "C" NOT NULL,
    after text[] NOT NULL DEFAULT '{}',
    always boolean NOT NULL DEFAULT false,
    state text NOT NULL DEFAULT 'pending'
        CHECK (state IN ('pending', 'running', 'succeeded', 'failed', 'cancelled', 'skipped')),
    jobs integer NOT NULL,
    ordinal integer NOT NULL,
    declared_by bigint NOT NULL,
    declared_in integer NOT NULL,
    released boolean NOT NULL DEFAULT false,
    repeating boolean NOT NULL DEFAULT false,
    is_over boolean NOT NULL DEFAULT false,
    is_broken boolean NOT NULL DEFAULT false,
    awaits text COLLATE "C",
    PRIMARY KEY (run_id, name)
);

COMMENT ON TABLE recur.steps IS 'One row for each step of a run. A job adds them with recur.step().';
COMMENT ON COLUMN recur.steps.run_id IS 'The id of the run''s first job.';
COMMENT ON COLUMN recur.steps.name IS 'Unique in the run.';
COMMENT ON COLUMN recur.steps.after IS 'The steps that it waits for.';
COMMENT ON COLUMN recur.steps.always IS 'It starts however those have ended.';
COMMENT ON COLUMN recur.steps.state IS 'pending, running (its turn has come), succeeded, failed, cancelled or skipped.';
COMMENT ON COLUMN recur.steps.jobs IS 'How many jobs it has.';
COMMENT ON COLUMN recur.steps.ordinal IS 'Above that of every step that it waits for.';
COMMENT ON COLUMN recur.steps.declared_by IS 'The job that added it.';
COMMENT ON COLUMN recur.steps.declared_in IS 'The attempt that added it.';
COMMENT ON COLUMN recur.steps.released IS 'Its turn has come.';
COMMENT ON COLUMN recur.steps.repeating IS 'It must run again after a retry, and some of its jobs have yet to end.';
COMMENT ON COLUMN recur.steps.is_over IS 'It has ended, and so has everything in front of it.';
COMMENT ON COLUMN recur.steps.is_broken IS 'It is skipped, or one of its jobs did not succeed.';
COMMENT ON COLUMN recur.steps.awaits IS 'One of the steps in front of it that are not over, or empty for the job that added it.';

CREATE INDEX steps_by_declarer ON recur.steps (declared_by);
COMMENT ON INDEX recur.steps_by_declarer IS 'The steps that a job has added.';

CREATE INDEX steps_awaiting ON recur.steps (run_id, awaits) WHERE awaits IS NOT NULL;
COMMENT ON INDEX recur.steps_awaiting IS 'The steps to look at when one is over.';
