CREATE TABLE recur.calendars (
    name text COLLATE "C" PRIMARY KEY,
    owner recur.role NOT NULL,
    closed date[] NOT NULL DEFAULT '{}',
    weekend integer[] NOT NULL DEFAULT '{6,7}',
    open date[] NOT NULL DEFAULT '{}',
    valid_until date
);

COMMENT ON TABLE recur.calendars IS 'One row for each business calendar. Change it with recur.set_calendar() and drop_calendar().';
COMMENT ON COLUMN recur.calendars.name IS 'Unique in the database.';
COMMENT ON COLUMN recur.calendars.owner IS 'The role that may change it.';
COMMENT ON COLUMN recur.calendars.closed IS 'Holidays.';
COMMENT ON COLUMN recur.calendars.weekend IS 'The days of the week that are closed, as cron numbers them.';
COMMENT ON COLUMN recur.calendars.open IS 'Dates that are worked all the same.';
COMMENT ON COLUMN recur.calendars.valid_until IS 'The last date for which its holidays are known.';
