# REASSIGN OWNED while the old owner is at work: none of her SQL may be left to run with the heir's rights.

setup
{
    SET client_min_messages = error;
    CREATE EXTENSION IF NOT EXISTS pg_recur;
    CREATE ROLE regress_alice LOGIN;
    CREATE ROLE regress_heir LOGIN;
    GRANT USAGE ON SCHEMA recur TO regress_alice, regress_heir;
    SET ROLE regress_alice;
    DO $$
    BEGIN
        PERFORM recur.schedule('old', '0 0 1 1 *', queue => 'regress_work');
        PERFORM recur.cancel(recur.enqueue(queue => 'regress_work'));
    END
    $$;
    RESET ROLE;
}

teardown
{
    DROP OWNED BY regress_alice, regress_heir;
    DROP ROLE regress_alice, regress_heir;
}

session alice
setup { SET client_min_messages = error; SET ROLE regress_alice; BEGIN; }
step pause { SELECT recur.pause('old'); }
step trigger { SELECT recur.trigger_now('old') > 0 AS triggered; }
step retry
{
    DO $$
    BEGIN
        PERFORM recur.retry(id) FROM recur.jobs;
    EXCEPTION WHEN insufficient_privilege THEN
        RAISE 'refused';
    END
    $$;
}
step add_schedule_with_job
{
    DO $$
    BEGIN
        PERFORM recur.schedule('new', '0 0 1 1 *', queue => 'regress_work', starts_at => '2020-01-01');
        PERFORM recur.schedule('new', '0 0 2 1 *', queue => 'regress_work');
    END
    $$;
}
step redefine_old { SELECT recur.schedule('old', '0 0 1 1 *', 'SELECT 1'); }
step commit { COMMIT; }
step touch_own_schedules
{
    DO $$ BEGIN PERFORM recur.pause(name), recur.resume(name) FROM recur.schedules; END $$;
}
teardown { RESET ROLE; }

# Without preloading, REASSIGN OWNED reaches the rows only in a session that has loaded the library.
session admin
setup { SET client_min_messages = error; LOAD 'pg_recur'; }
step begin { BEGIN; }
step reassign { REASSIGN OWNED BY regress_alice TO regress_heir; }
step end { COMMIT; }

session heir
setup { SET recur.enabled = on; SET ROLE regress_heir; }
step claim { SELECT count(*) AS runs_as_heir FROM recur.claim('regress_work', 10); }
teardown { RESET ROLE; }

permutation trigger reassign commit claim
permutation retry reassign commit claim
permutation pause reassign add_schedule_with_job commit touch_own_schedules claim

# A call that was waiting for the row finds that it is no longer hers.
permutation begin reassign trigger end commit claim
permutation begin reassign retry end commit claim
permutation begin reassign redefine_old end commit claim
