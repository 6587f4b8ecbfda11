
-- These four gain arguments. Users' views may depend on the old functions, which therefore stay, under
-- the names that both/34_old_signatures.sql gives them.
ALTER FUNCTION recur.schedule(text, text, text, text, text, integer, text, text, jsonb, integer, interval, interval,
                              interval, timestamptz, text) RENAME TO schedule_0_1;
ALTER FUNCTION recur.enqueue(text, timestamptz, text, jsonb, integer, interval, interval, text, text) RENAME TO enqueue_0_1;
ALTER FUNCTION recur.complete(bigint, integer) RENAME TO complete_0_1;
ALTER FUNCTION recur.fail(bigint, integer, text) RENAME TO fail_0_1;
