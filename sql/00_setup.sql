-- The tests step the scheduler by hand, so a server that preloads pg_recur must keep its workers out.
ALTER DATABASE :"DBNAME" SET recur.enabled = off;
\connect
SHOW recur.enabled;
