# Two creations of one name give one schedule, and the later definition wins.

teardown { TRUNCATE recur.schedules, recur.jobs, recur.job_errors, recur.skips, recur.requests; }

session a
setup { SET client_min_messages = error; }
step a_begin { BEGIN; }
step a_create { SELECT FROM recur.schedule('s', '0 0 * * *', 'SELECT 1', starts_at => '2200-01-01'); }
step a_unschedule { SELECT recur.unschedule('s'); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET client_min_messages = error; }
step b_create
{
    SELECT FROM set_config('regress.id',
                           recur.schedule('s', '0 5 * * *', 'SELECT 2', starts_at => '2200-01-01')::text, false);
}
step b_pause { SELECT recur.pause('s'); }
step b_unschedule { SELECT recur.unschedule('s'); }
step show { SELECT id::text = current_setting('regress.id') AS returned_id, cron, command FROM recur.schedules; }

permutation a_begin a_create b_create a_commit show
permutation a_begin a_create b_create a_rollback show

# What waits for an unschedule finds the name free.
permutation a_create a_begin a_unschedule b_create a_commit show
permutation a_create a_begin a_unschedule b_unschedule a_commit
permutation a_create a_begin a_unschedule b_pause a_commit

# It finds the new schedule if the same transaction has made one.
permutation a_create a_begin a_unschedule a_create b_pause a_commit
