# A change to a calendar against those who use it. 2427-05-31 is a Monday.

setup
{
    SET client_min_messages = error;
    SELECT FROM recur.set_calendar('bank');
    SELECT FROM recur.set_calendar('spare');
    SELECT FROM recur.schedule('s', '0 9 31 5 *', 'SELECT 1', starts_at => '2427-01-01',
                               calendar => 'bank', when_closed => 'next');
}
teardown { TRUNCATE recur.schedules, recur.calendars, recur.jobs, recur.skips, recur.requests; }

session office
setup { BEGIN; }
step close { SELECT FROM recur.set_calendar('bank', ARRAY[date '2427-05-31']); }
step drop { SELECT recur.drop_calendar('spare'); }
step create { SELECT FROM recur.set_calendar('new', ARRAY[date '2427-01-01']); }
step office_commit { COMMIT; }

session other
setup { SET client_min_messages = error; SET timezone = 'UTC'; SET datestyle = 'ISO'; BEGIN; }
step tick { SELECT recur.tick('2427-06-02'); }
step add { SELECT FROM recur.schedule('t', '0 9 31 5 *', 'SELECT 1', starts_at => '2427-01-01',
                                      calendar => 'bank', when_closed => 'previous'); }
step retime { SELECT FROM recur.alter_schedule('s', when_closed => 'previous'); }
step leave { SELECT FROM recur.alter_schedule('s', calendar => 'spare'); }
step create_too { SELECT FROM recur.set_calendar('new', ARRAY[date '2427-02-02']); }
step commit { COMMIT; }
step show
{
    SELECT name, calendar, next_fire_at,
           ARRAY(SELECT scheduled_for::date FROM recur.jobs WHERE schedule_id = s.id) AS fired
    FROM recur.schedules s ORDER BY name;
}
step show_new { SELECT closed FROM recur.calendars WHERE name = 'new'; }

# The run fires once: on the 31st if the tick came first, and otherwise on the 1st.
permutation tick close commit office_commit tick show
permutation close tick commit office_commit tick show

# A schedule that is being made or changed ends up planned under the new calendar.
permutation add close commit office_commit show
permutation close add office_commit commit show
permutation retime close commit office_commit show
permutation close retime office_commit commit show

# One that has left the calendar meanwhile is not replanned.
permutation leave close commit office_commit show

# No schedule is left with a calendar that is gone.
permutation leave drop commit office_commit show
permutation drop leave office_commit commit show

# Of two who create one calendar, the second changes it.
permutation create create_too office_commit commit show_new
