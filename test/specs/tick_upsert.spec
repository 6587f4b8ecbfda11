# Changes to a schedule against a tick. The one occurrence that is due gets exactly one job or skip.

setup
{
    SET client_min_messages = error;
    -- Few occurrences lie between 2020 and the real clock, which a change of timing goes by.
    SELECT FROM recur.schedule('s', '0 0 29 2 *', 'SELECT 1', catch_up => 'backfill', max_backfill => 1,
                               starts_at => '2020-01-01 00:00Z');
}
teardown { TRUNCATE recur.schedules, recur.jobs, recur.job_errors, recur.skips, recur.requests; }

session ticker
setup { BEGIN; }
step tick { SELECT recur.tick('2020-03-01'); }
step tick_commit { COMMIT; }
step tick_rollback { ROLLBACK; }

session deploy
setup { SET client_min_messages = error; SET timezone = 'UTC'; SET datestyle = 'ISO'; BEGIN; }
step repeat
{
    SELECT FROM recur.schedule('s', '0 0 29 2 *', 'SELECT 1', catch_up => 'backfill', max_backfill => 1,
                               starts_at => '2020-01-01');
}
step new_command { SELECT FROM recur.schedule('s', '0 0 29 2 *', 'SELECT 2', starts_at => '2020-01-01'); }
step new_timing { SELECT FROM recur.schedule('s', '0 0 1 1 *', 'SELECT 2', starts_at => '2200-01-01'); }
step pause { SELECT recur.pause('s'); }
step unschedule { SELECT recur.unschedule('s'); }
step commit { COMMIT; }
step show
{
    SELECT scheduled_for, state, held, command, (SELECT next_fire_at FROM recur.schedules)
    FROM recur.jobs WHERE scheduled_for < '2021-01-01';
}

# An identical call neither waits for a tick nor holds one up.
permutation tick repeat tick_commit commit show
permutation repeat tick tick_commit commit show

# The tick's job takes the new command, whichever came first.
permutation tick new_command tick_commit commit show
permutation new_command tick commit tick tick_commit show

# A change of timing enqueues the occurrence only if the tick did not.
permutation tick new_timing tick_commit commit show
permutation tick new_timing tick_rollback commit show
permutation new_timing tick commit tick tick_commit show

# The tick's job does not escape a pause or an unschedule that waited for it.
permutation tick pause tick_commit commit show
permutation tick unschedule tick_commit commit show
