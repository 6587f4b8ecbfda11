# Sessions that define `after` together, and a schedule that changes while a job waits for it.

setup
{
    SET client_min_messages = error;
    SET recur.enabled = on;
    SELECT count(recur.schedule(name, '0 0 1 1 *', queue => name, catch_up => 'coalesce', starts_at => '2019-12-01',
                                ends_at => '2020-06-01'))
    FROM unnest(ARRAY['a', 'b', 'c']) name;
    SELECT recur.alter_schedule('b', after => ARRAY['a']);
    CREATE VIEW waits AS SELECT schedule_name, blocked_by, awaits FROM recur.jobs WHERE schedule_name = 'b';
}

teardown
{
    DROP VIEW waits;
    DELETE FROM recur.jobs;
    DELETE FROM recur.schedules;
    DELETE FROM recur.removed_schedules;
    DELETE FROM recur.schedule_changes;
    DELETE FROM recur.requests;
}

session one
setup { SET client_min_messages = error; SET recur.enabled = on; }
step one_begin { BEGIN; }
step c_after_b { SELECT recur.alter_schedule('c', after => ARRAY['b']) > 0 AS done; }
step finish_a { SELECT recur.complete(id, attempt) FROM recur.claim('a'); }
step rename_a { SELECT recur.alter_schedule('a', new_name => 'z') > 0 AS done; }
step drop_a { SELECT recur.unschedule('a'); }
step make_a { SELECT recur.schedule('a', '0 0 1 1 *', queue => 'a') > 0 AS done; }
step one_commit { COMMIT; }
step one_rollback { ROLLBACK; }

session two
setup { SET client_min_messages = error; }
step a_after_c { SELECT recur.alter_schedule('a', after => ARRAY['c']) > 0 AS done; }
step pause_b { SELECT recur.pause('b'); }
step resume_b { SELECT recur.resume('b'); }
step tick { SELECT recur.tick(); }
step show { TABLE waits; }

# Each definition is harmless alone.
permutation one_begin c_after_b a_after_c one_commit
permutation one_begin c_after_b a_after_c one_rollback

# The job is blocked while the end of what it waits for is uncommitted, and has not seen it.
permutation tick pause_b one_begin finish_a resume_b tick show one_commit tick show

permutation tick one_begin rename_a tick one_commit show finish_a show
permutation tick one_begin drop_a tick one_commit tick show one_begin make_a tick show one_commit show
