# A set_calendar that has to wait holds nothing meanwhile, so it stalls nobody and joins no deadlock.

setup
{
    SET client_min_messages = error;
    SELECT FROM recur.set_calendar('bank');
    SELECT count(recur.schedule(name, '0 9 31 5 *', 'SELECT 1', starts_at => '2427-01-01', calendar => 'bank', when_closed => 'next'))
    FROM unnest(ARRAY['first', 'second']) name;
}
teardown { TRUNCATE recur.schedules, recur.removed_schedules, recur.calendars, recur.jobs, recur.skips, recur.requests; }

session alice
setup { SET client_min_messages = error; BEGIN; }
step alter { SELECT FROM recur.alter_schedule('second', timeout => '1 hour'); }
step rename { SELECT FROM recur.alter_schedule('second', new_name => 'renamed'); }
step reset { SELECT FROM recur.alter_schedule('second', reset => ARRAY['calendar', 'when_closed']); }
step add { SELECT FROM recur.schedule('added', '0 9 31 5 *', 'SELECT 1', starts_at => '2427-01-01', calendar => 'bank', when_closed => 'next'); }
step set_too { SELECT FROM recur.set_calendar('bank', ARRAY[date '2427-06-01']); }
step commit { COMMIT; }

session bob
setup { SET client_min_messages = error; SET timezone = 'UTC'; SET datestyle = 'ISO'; }
step bob_alters { SELECT FROM recur.alter_schedule('first', timeout => '1 hour'); }
step bob_adds { SELECT FROM recur.schedule('third', '0 9 31 5 *', 'SELECT 1', starts_at => '2427-01-01', calendar => 'bank', when_closed => 'next'); }
step deploy { SELECT FROM recur.schedule('second', '0 9 31 5 *', 'SELECT 2', starts_at => '2427-01-01', calendar => 'bank', when_closed => 'next'); }
step show { SELECT name, calendar, next_fire_at FROM recur.schedules ORDER BY name; }

session office
step close { SELECT FROM recur.set_calendar('bank', ARRAY[date '2427-05-31']); }
step impatient
{
    DO $$
    BEGIN
        SET LOCAL lock_timeout = '10ms';
        PERFORM recur.set_calendar('bank', ARRAY[date '2427-05-31']);
    EXCEPTION WHEN lock_not_available THEN
        RAISE NOTICE 'gave up';
    END $$;
}
step office_done { RESET lock_timeout; }

# Bob goes on while it waits for a schedule, or for a schedule that is being added.
permutation alter close bob_alters bob_adds commit show
permutation add close bob_alters bob_adds commit show

# So does the one that it waits for.
permutation alter close add commit show
permutation alter close set_too commit show

# A deploy finds its schedule changed, and asks for the calendar while it holds the row.
permutation rename deploy close(deploy) commit office_done show
permutation reset deploy close(deploy) commit office_done show

permutation alter impatient(*) office_done commit show
