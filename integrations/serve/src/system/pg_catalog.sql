-- PostgreSQL 15's catalogs, as far as clients read them. `name` and `"char"` are text. A default is the
-- value of every row that does not say otherwise. Role 10 is the session's user, and 11 is this schema.

CREATE TABLE pg_namespace (
    oid oid PRIMARY KEY, nspname text NOT NULL, nspowner oid DEFAULT 10, nspacl text[]
);

CREATE TABLE pg_class (
    oid oid PRIMARY KEY, relname text NOT NULL, relnamespace oid NOT NULL, reltype oid DEFAULT 0,
    reloftype oid DEFAULT 0, relowner oid DEFAULT 10, relam oid, relfilenode oid DEFAULT 0,
    reltablespace oid DEFAULT 0, relpages integer DEFAULT 0, reltuples double precision DEFAULT '-1',
    relallvisible integer DEFAULT 0, reltoastrelid oid DEFAULT 0, relhasindex boolean DEFAULT false,
    relisshared boolean DEFAULT false, relpersistence text DEFAULT 'p', relkind text NOT NULL,
    relchecks smallint DEFAULT 0, relhasrules boolean DEFAULT false, relhastriggers boolean DEFAULT false,
    relhassubclass boolean DEFAULT false, relrowsecurity boolean DEFAULT false,
    relforcerowsecurity boolean DEFAULT false, relispopulated boolean DEFAULT true,
    relreplident text DEFAULT 'd', relispartition boolean DEFAULT false, relacl text[], reloptions text[],
    relpartbound text
);

CREATE TABLE pg_attribute (
    attrelid oid NOT NULL, attname text NOT NULL, atttypid oid NOT NULL, attstattarget integer DEFAULT '-1',
    attlen smallint, attnum smallint NOT NULL, attndims integer, atttypmod integer, attstorage text DEFAULT 'p',
    attcompression text DEFAULT '', attnotnull boolean, atthasdef boolean, atthasmissing boolean DEFAULT false,
    attidentity text DEFAULT '', attgenerated text DEFAULT '', attisdropped boolean DEFAULT false,
    attislocal boolean DEFAULT true, attinhcount integer DEFAULT 0, attcollation oid, attacl text[],
    attoptions text[], attfdwoptions text[],
    PRIMARY KEY (attrelid, attnum)
);

CREATE TABLE pg_attrdef (
    oid oid, adrelid oid NOT NULL, adnum smallint NOT NULL, adbin text, PRIMARY KEY (adrelid, adnum)
);

CREATE TABLE pg_index (
    indexrelid oid PRIMARY KEY, indrelid oid NOT NULL, indnatts smallint, indnkeyatts smallint,
    indisunique boolean, indnullsnotdistinct boolean DEFAULT false, indisprimary boolean,
    indisexclusion boolean DEFAULT false, indimmediate boolean DEFAULT true,
    indisclustered boolean DEFAULT false, indisvalid boolean DEFAULT true, indisready boolean DEFAULT true,
    indislive boolean DEFAULT true, indisreplident boolean DEFAULT false, indkey int2vector,
    indclass oid[], indoption int2vector, indexprs text, indpred text
);

CREATE TABLE pg_constraint (
    oid oid PRIMARY KEY, conname text NOT NULL, connamespace oid, contype text,
    condeferrable boolean DEFAULT false, condeferred boolean DEFAULT false, convalidated boolean DEFAULT true,
    conrelid oid NOT NULL, contypid oid DEFAULT 0, conindid oid, conparentid oid DEFAULT 0,
    confrelid oid DEFAULT 0, confupdtype text DEFAULT ' ', confdeltype text DEFAULT ' ',
    confmatchtype text DEFAULT ' ', conislocal boolean DEFAULT true, coninhcount integer DEFAULT 0,
    connoinherit boolean DEFAULT true, conkey smallint[], confkey smallint[], conbin text
);

CREATE TABLE pg_type (
    oid oid PRIMARY KEY, typname text NOT NULL, typnamespace oid DEFAULT 11, typowner oid DEFAULT 10,
    typlen smallint, typbyval boolean, typtype text DEFAULT 'b', typcategory text,
    typisdefined boolean DEFAULT true, typdelim text DEFAULT ',', typrelid oid DEFAULT 0, typelem oid,
    typarray oid, typinput regproc, typstorage text DEFAULT 'p', typnotnull boolean DEFAULT false,
    typbasetype oid DEFAULT 0, typtypmod integer DEFAULT '-1', typndims integer DEFAULT 0, typcollation oid,
    typdefault text, typacl text[]
);

CREATE TABLE pg_am (oid oid PRIMARY KEY, amname text, amtype text);

CREATE TABLE pg_collation (
    oid oid PRIMARY KEY, collname text DEFAULT 'default', collnamespace oid DEFAULT 11, collowner oid DEFAULT 10
);

CREATE TABLE pg_opclass (
    oid oid PRIMARY KEY, opcmethod oid, opcname text DEFAULT 'default_ops', opcnamespace oid DEFAULT 11,
    opcdefault boolean DEFAULT true
);

CREATE TABLE pg_tablespace (
    oid oid DEFAULT 1663, spcname text DEFAULT 'pg_default', spcowner oid DEFAULT 10, spcacl text[],
    spcoptions text[]
);

CREATE TABLE pg_database (
    oid oid DEFAULT 16384, datname text, datdba oid DEFAULT 10, encoding integer DEFAULT 6,
    datlocprovider text DEFAULT 'c', datistemplate boolean DEFAULT false, datallowconn boolean DEFAULT true,
    datconnlimit integer DEFAULT '-1', dattablespace oid DEFAULT 1663, datcollate text DEFAULT 'C',
    datctype text DEFAULT 'C', daticulocale text, datacl text[]
);

CREATE TABLE pg_roles (
    rolname text, rolsuper boolean DEFAULT false, rolinherit boolean DEFAULT true,
    rolcreaterole boolean DEFAULT false, rolcreatedb boolean DEFAULT false, rolcanlogin boolean DEFAULT true,
    rolreplication boolean DEFAULT false, rolconnlimit integer DEFAULT '-1', rolvaliduntil timestamptz,
    rolbypassrls boolean DEFAULT false, rolconfig text[], oid oid
);

CREATE TABLE pg_settings (name text PRIMARY KEY, setting text);

-- These have no rows.

CREATE TABLE pg_auth_members (roleid oid, member oid, grantor oid, admin_option boolean);

CREATE TABLE pg_depend (
    classid oid, objid oid, objsubid integer, refclassid oid, refobjid oid, refobjsubid integer, deptype text
);

CREATE TABLE pg_description (objoid oid, classoid oid, objsubid integer, description text);

CREATE TABLE pg_enum (oid oid, enumtypid oid, enumsortorder double precision, enumlabel text);

CREATE TABLE pg_extension (oid oid, extname text, extowner oid, extnamespace oid, extversion text);

CREATE TABLE pg_inherits (inhrelid oid, inhparent oid, inhseqno integer, inhdetachpending boolean);

CREATE TABLE pg_matviews (schemaname text, matviewname text, matviewowner text, definition text);

CREATE TABLE pg_policy (
    oid oid, polname text, polrelid oid, polcmd text, polpermissive boolean, polroles oid[], polqual text,
    polwithcheck text
);

CREATE TABLE pg_proc (
    oid oid, proname text, pronamespace oid, proowner oid, prokind text, proretset boolean, prorettype oid,
    pronargs smallint, proargtypes oid[], proallargtypes oid[], proargmodes text[], proargnames text[]
);

CREATE TABLE pg_publication (oid oid, pubname text, pubowner oid, puballtables boolean);

CREATE TABLE pg_publication_namespace (oid oid, pnpubid oid, pnnspid oid);

CREATE TABLE pg_publication_rel (oid oid, prpubid oid, prrelid oid, prqual text, prattrs smallint[]);

CREATE TABLE pg_range (rngtypid oid, rngsubtype oid, rngmultitypid oid);

CREATE TABLE pg_rewrite (oid oid, rulename text, ev_class oid, ev_type text, ev_enabled text);

CREATE TABLE pg_sequence (
    seqrelid oid, seqtypid oid, seqstart bigint, seqincrement bigint, seqmax bigint, seqmin bigint,
    seqcache bigint, seqcycle boolean
);

CREATE TABLE pg_statistic_ext (
    oid oid, stxrelid oid, stxname text, stxnamespace oid, stxstattarget integer, stxkind text[]
);

CREATE TABLE pg_trigger (
    oid oid, tgrelid oid, tgparentid oid, tgname text, tgenabled text, tgisinternal boolean, tgconstraint oid
);

CREATE VIEW pg_tables AS
SELECT n.nspname AS schemaname, c.relname AS tablename, pg_get_userbyid(c.relowner) AS tableowner,
    NULL::text AS tablespace, c.relhasindex AS hasindexes, c.relhasrules AS hasrules,
    c.relhastriggers AS hastriggers, c.relrowsecurity AS rowsecurity
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'r';

CREATE VIEW pg_views AS
SELECT n.nspname AS schemaname, c.relname AS viewname, pg_get_userbyid(c.relowner) AS viewowner,
    pg_get_viewdef(c.oid) AS definition
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'v';

CREATE VIEW pg_indexes AS
SELECT n.nspname AS schemaname, c.relname AS tablename, i.relname AS indexname, NULL::text AS tablespace,
    pg_get_indexdef(i.oid) AS indexdef
FROM pg_index x
    JOIN pg_class c ON c.oid = x.indrelid
    JOIN pg_class i ON i.oid = x.indexrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace;

CREATE VIEW pg_user AS
SELECT rolname AS usename, oid AS usesysid, rolcreatedb AS usecreatedb, rolsuper AS usesuper FROM pg_roles;
