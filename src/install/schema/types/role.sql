-- The type of the owner columns. Like regrole it follows a rename, but it also takes the name of a
-- role that does not exist, so that one missing role cannot fail a restore, and it never dumps as
-- a bare number that another cluster could give to another role.
CREATE TYPE recur.role;

CREATE FUNCTION recur.role_in(cstring) RETURNS recur.role
    AS 'MODULE_PATHNAME', 'recur_role_in' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_out(recur.role) RETURNS cstring
    AS 'MODULE_PATHNAME', 'recur_role_out' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_recv(internal) RETURNS recur.role
    AS 'MODULE_PATHNAME', 'recur_role_recv' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_send(recur.role) RETURNS bytea
    AS 'MODULE_PATHNAME', 'recur_role_send' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE TYPE recur.role (
    INPUT = recur.role_in,
    OUTPUT = recur.role_out,
    RECEIVE = recur.role_recv,
    SEND = recur.role_send,
    STORAGE = main,
    CATEGORY = 'S'
);

CREATE FUNCTION recur.role_oid(recur.role) RETURNS oid
    AS 'MODULE_PATHNAME', 'recur_role_oid' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_regrole(recur.role) RETURNS regrole
    AS 'MODULE_PATHNAME', 'recur_role_oid' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- With these, owner = 'alice', owner = current_user and owner = 'alice'::regrole all work.
CREATE CAST (recur.role AS text) WITH INOUT AS IMPLICIT;
CREATE CAST (recur.role AS oid) WITH FUNCTION recur.role_oid AS IMPLICIT;
CREATE CAST (recur.role AS regrole) WITH FUNCTION recur.role_regrole AS ASSIGNMENT;

CREATE FUNCTION recur.role_cmp(recur.role, recur.role) RETURNS integer
    AS 'MODULE_PATHNAME', 'recur_role_cmp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_lt(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_lt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_le(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_le' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_eq(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_eq' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_ge(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_ge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_gt(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_gt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR recur.< (FUNCTION = recur.role_lt, LEFTARG = recur.role, RIGHTARG = recur.role);
CREATE OPERATOR recur.<= (FUNCTION = recur.role_le, LEFTARG = recur.role, RIGHTARG = recur.role);
CREATE OPERATOR recur.= (FUNCTION = recur.role_eq, LEFTARG = recur.role, RIGHTARG = recur.role,
                         COMMUTATOR = OPERATOR(recur.=), RESTRICT = eqsel, JOIN = eqjoinsel,
                         MERGES, HASHES);
CREATE OPERATOR recur.>= (FUNCTION = recur.role_ge, LEFTARG = recur.role, RIGHTARG = recur.role);
CREATE OPERATOR recur.> (FUNCTION = recur.role_gt, LEFTARG = recur.role, RIGHTARG = recur.role);

CREATE OPERATOR CLASS recur.role_ops DEFAULT FOR TYPE recur.role USING btree AS
    OPERATOR 1 recur.<,
    OPERATOR 2 recur.<=,
    OPERATOR 3 recur.=,
    OPERATOR 4 recur.>=,
    OPERATOR 5 recur.>,
    FUNCTION 1 recur.role_cmp(recur.role, recur.role);

COMMENT ON TYPE recur.role IS 'A role that reads as its name, follows renames and survives a restore without it.';
COMMENT ON FUNCTION recur.role_in IS 'Text input of recur.role.';
COMMENT ON FUNCTION recur.role_out IS 'Text output of recur.role.';
COMMENT ON FUNCTION recur.role_recv IS 'Binary input of recur.role.';
COMMENT ON FUNCTION recur.role_send IS 'Binary output of recur.role.';
COMMENT ON FUNCTION recur.role_oid IS 'The role''s OID; 0 if it was missing at a restore.';
COMMENT ON FUNCTION recur.role_regrole IS 'The role as a regrole.';
COMMENT ON FUNCTION recur.role_cmp IS 'B-tree comparison of recur.role, by OID.';
COMMENT ON FUNCTION recur.role_lt IS 'Implements < for recur.role.';
COMMENT ON FUNCTION recur.role_le IS 'Implements <= for recur.role.';
COMMENT ON FUNCTION recur.role_eq IS 'Implements = for recur.role.';
COMMENT ON FUNCTION recur.role_ge IS 'Implements >= for recur.role.';
COMMENT ON FUNCTION recur.role_gt IS 'Implements > for recur.role.';
COMMENT ON OPERATOR recur.< (recur.role, recur.role) IS 'Less than, by OID.';
COMMENT ON OPERATOR recur.<= (recur.role, recur.role) IS 'Less than or equal, by OID.';
COMMENT ON OPERATOR recur.= (recur.role, recur.role) IS 'The same role.';
COMMENT ON OPERATOR recur.>= (recur.role, recur.role) IS 'Greater than or equal, by OID.';
COMMENT ON OPERATOR recur.> (recur.role, recur.role) IS 'Greater than, by OID.';
COMMENT ON OPERATOR CLASS recur.role_ops USING btree IS 'Orders recur.role by OID.';
COMMENT ON OPERATOR FAMILY recur.role_ops USING btree IS 'Orders recur.role by OID.';
COMMENT ON CAST (recur.role AS text) IS 'The role''s name.';
COMMENT ON CAST (recur.role AS oid) IS 'The role''s OID.';
COMMENT ON CAST (recur.role AS regrole) IS 'The role as a regrole.';


CREATE FUNCTION recur.role_hash(recur.role) RETURNS integer
    AS 'MODULE_PATHNAME', 'recur_role_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.role_hash IS 'Hashes a recur.role.';

CREATE OPERATOR CLASS recur.role_ops DEFAULT FOR TYPE recur.role USING hash AS
    OPERATOR 1 recur.=,
    FUNCTION 1 recur.role_hash(recur.role);
COMMENT ON OPERATOR CLASS recur.role_ops USING hash IS 'Hashes recur.role.';
COMMENT ON OPERATOR FAMILY recur.role_ops USING hash IS 'Hashes recur.role.';
