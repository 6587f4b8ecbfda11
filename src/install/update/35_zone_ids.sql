-- AT TIME ZONE reads these ids as abbreviations, with no summer time, so schedules now store the
-- city whose rules they follow.
UPDATE recur.schedules
SET time_zone = CASE time_zone WHEN 'EET' THEN 'Europe/Athens'
                               WHEN 'WET' THEN 'Europe/Lisbon'
                               ELSE 'Europe/Brussels' END
WHERE time_zone IN ('CET', 'EET', 'MET', 'WET');

