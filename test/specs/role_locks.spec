# No role can make another wait, nor wait on another's rows.

setup
{
    SET client_min_messages = error;
    CREATE EXTENSION IF NOT EXISTS pg_recur;
    CREATE ROLE regress_alice LOGIN;
    CREATE ROLE regress_bob LOGIN BYPASSRLS IN ROLE pg_read_all_data, pg_write_all_data;
    GRANT USAGE ON SCHEMA recur TO regress_alice;
    SET ROLE regress_alice;
    DO $$
    BEGIN
        PERFORM recur.schedule('hers', '0 0 1 1 *', queue => 'regress_work');
        PERFORM recur.enqueue(queue => 'regress_work');
    END
    $$;
    RESET ROLE;
}

teardown
{
    DROP OWNED BY regress_alice, regress_bob;
    DROP ROLE regress_alice, regress_bob;
}

session alice
setup { SET recur.enabled = on; SET client_min_messages = error; SET ROLE regress_alice; BEGIN; }
step alice_works
{
    SELECT recur.pause('hers'), recur.enqueue(queue => 'regress_other', unique_key => 'key') > 0 AS enqueued,
           (SELECT count(*) FROM recur.claim('regress_work')) AS claimed;
}
step alice_commits { COMMIT; }
teardown { RESET ROLE; }

session bob
setup { SET recur.enabled = on; SET client_min_messages = error; SET ROLE regress_bob; }
step bob_begins { BEGIN; }
step bob_works
{
    SELECT recur.enqueue(queue => 'regress_other', unique_key => 'key') > 0 AS enqueued,
           (SELECT count(*) FROM recur.claim('regress_work')) AS claimed;
}
step bob_pauses { SELECT recur.pause('hers'); }
step bob_locks_table { LOCK recur.jobs; }
step bob_depends
{
    CREATE FUNCTION pg_temp.f() RETURNS integer RETURN 1;
    ALTER FUNCTION pg_temp.f DEPENDS ON EXTENSION pg_recur;
}
step bob_drops_extension { DROP EXTENSION IF EXISTS regress_none, pg_recur; }
step bob_ends { ROLLBACK; }
teardown { RESET ROLE; }

permutation bob_begins bob_works alice_works alice_commits bob_ends
permutation alice_works bob_works bob_pauses alice_commits

# A request that merely waits for the table would already hold up everybody behind it.
permutation alice_works bob_begins bob_locks_table alice_commits bob_ends

# PostgreSQL itself would lock the extension for anyone.
permutation bob_begins bob_depends alice_works alice_commits bob_ends
permutation alice_works bob_begins bob_drops_extension alice_commits bob_ends
