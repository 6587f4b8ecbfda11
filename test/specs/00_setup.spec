# The specs step the scheduler by hand, so a server that preloads pg_recur must keep its workers out.

session admin
step disable_workers
{
    DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET recur.enabled = off', current_database()); END $$;
}

permutation disable_workers
