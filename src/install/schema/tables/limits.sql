CREATE TABLE recur.limits (
    name text COLLATE "C" PRIMARY KEY,
    owner recur.role NOT NULL,
    max_running integer CHECK (max_running >= 0),
    rate integer CHECK (rate >= 1),
    per interval NOT NULL DEFAULT '1 second'
);

COMMENT ON TABLE recur.limits IS 'One row for each limit. Change it with recur.set_limit() and drop_limit().';
COMMENT ON COLUMN recur.limits.name IS 'Unique in the database.';
COMMENT ON COLUMN recur.limits.owner IS 'Using it takes this role''s privileges.';
COMMENT ON COLUMN recur.limits.max_running IS 'The most jobs that run at once, for each key.';
COMMENT ON COLUMN recur.limits.rate IS 'The most attempts that start in any stretch of per, for each key.';
COMMENT ON COLUMN recur.limits.per IS 'The stretch of time that rate applies to.';

CREATE TABLE recur.limit_starts (
    limit_name text COLLATE "C" NOT NULL,
    limit_key text COLLATE "C" NOT NULL,
    started_at timestamptz NOT NULL,
    number bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (limit_name, limit_key, started_at, number)
);

COMMENT ON TABLE recur.limit_starts IS 'Internal: the recent starts under each rate limit.';
COMMENT ON COLUMN recur.limit_starts.limit_name IS 'The limit.';
COMMENT ON COLUMN recur.limit_starts.limit_key IS 'The key; empty for none.';
COMMENT ON COLUMN recur.limit_starts.started_at IS 'When the attempt started.';
COMMENT ON COLUMN recur.limit_starts.number IS 'Counts the key''s starts, so that a stretch is counted from its two ends.';
COMMENT ON COLUMN recur.limit_starts.expires_at IS 'When it stops counting, and can be pruned.';

CREATE INDEX limit_starts_expiring ON recur.limit_starts (expires_at);
COMMENT ON INDEX recur.limit_starts_expiring IS 'What pruning looks at.';
