-- A FULL JOIN needs an operator that merges or hashes. ALTER OPERATOR can say so only from
-- PostgreSQL 17 on, and a new operator would mean new indexes.
UPDATE pg_catalog.pg_operator SET oprcanmerge = true, oprcanhash = true
WHERE oid OPERATOR(pg_catalog.=) 'recur.=(recur.role, recur.role)'::pg_catalog.regoperator::pg_catalog.oid;

