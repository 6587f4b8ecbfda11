
-- Has the workers look at this database, or warns that there are none.
CREATE FUNCTION recur.announce_install() RETURNS void
    AS 'MODULE_PATHNAME', 'recur_announce_install' LANGUAGE c;
SELECT recur.announce_install();
DROP FUNCTION recur.announce_install();
