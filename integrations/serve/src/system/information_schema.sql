-- The standard's views, over pg_catalog.

CREATE VIEW schemata AS
SELECT current_database() AS catalog_name, nspname AS schema_name, pg_get_userbyid(nspowner) AS schema_owner
FROM pg_catalog.pg_namespace;

CREATE VIEW tables AS
SELECT current_database() AS table_catalog, n.nspname AS table_schema, c.relname AS table_name,
    CASE c.relkind WHEN 'r' THEN 'BASE TABLE' ELSE 'VIEW' END AS table_type,
    CASE WHEN c.relkind = 'r' AND has_table_privilege(c.oid, 'INSERT') THEN 'YES' ELSE 'NO' END AS is_insertable_into,
    'NO'::text AS is_typed
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'v');

CREATE VIEW views AS
SELECT current_database() AS table_catalog, schemaname AS table_schema, viewname AS table_name,
    definition AS view_definition, 'NONE'::text AS check_option, 'NO'::text AS is_updatable
FROM pg_catalog.pg_views;

CREATE VIEW columns AS
SELECT current_database() AS table_catalog, n.nspname AS table_schema, c.relname AS table_name,
    a.attname AS column_name, a.attnum::integer AS ordinal_position, d.adbin AS column_default,
    CASE WHEN a.attnotnull THEN 'NO' ELSE 'YES' END AS is_nullable,
    CASE WHEN t.typelem <> 0 THEN 'ARRAY' ELSE format_type(t.oid, NULL) END AS data_type,
    CASE WHEN t.typname = 'varchar' THEN a.atttypmod - 4 END AS character_maximum_length,
    CASE t.typname
        WHEN 'int2' THEN 16 WHEN 'int4' THEN 32 WHEN 'int8' THEN 64 WHEN 'float8' THEN 53
        WHEN 'numeric' THEN (nullif(a.atttypmod, -1) - 4) / 65536
    END AS numeric_precision,
    CASE WHEN t.typname IN ('int2', 'int4', 'int8', 'float8') THEN 2 WHEN t.typname = 'numeric' THEN 10 END
        AS numeric_precision_radix,
    CASE
        WHEN t.typname IN ('int2', 'int4', 'int8') THEN 0
        WHEN t.typname = 'numeric' THEN (nullif(a.atttypmod, -1) - 4) % 65536
    END AS numeric_scale,
    CASE WHEN t.typname = 'date' THEN 0 WHEN t.typcategory IN ('D', 'T') THEN 6 END AS datetime_precision,
    NULL::text AS character_set_name, NULL::text AS collation_name, NULL::text AS domain_name,
    current_database() AS udt_catalog, 'pg_catalog'::text AS udt_schema, t.typname AS udt_name,
    'NO'::text AS is_identity, 'NEVER'::text AS is_generated, NULL::text AS generation_expression,
    CASE WHEN c.relkind = 'r' AND has_table_privilege(c.oid, 'UPDATE') THEN 'YES' ELSE 'NO' END AS is_updatable
FROM pg_catalog.pg_attribute a
    JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE c.relkind IN ('r', 'v');

CREATE VIEW table_constraints AS
SELECT current_database() AS constraint_catalog, n.nspname AS constraint_schema, k.conname AS constraint_name,
    current_database() AS table_catalog, n.nspname AS table_schema, c.relname AS table_name,
    CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE' ELSE 'FOREIGN KEY' END AS constraint_type,
    'NO'::text AS is_deferrable, 'NO'::text AS initially_deferred, 'YES'::text AS enforced
FROM pg_catalog.pg_constraint k
    JOIN pg_catalog.pg_class c ON c.oid = k.conrelid
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace;

CREATE VIEW key_column_usage AS
SELECT current_database() AS constraint_catalog, n.nspname AS constraint_schema, k.conname AS constraint_name,
    current_database() AS table_catalog, n.nspname AS table_schema, c.relname AS table_name,
    a.attname AS column_name, array_position(k.conkey, a.attnum) AS ordinal_position,
    array_position(u.conkey, k.confkey[array_position(k.conkey, a.attnum)]) AS position_in_unique_constraint
FROM pg_catalog.pg_constraint k
    JOIN pg_catalog.pg_class c ON c.oid = k.conrelid
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_catalog.pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
    LEFT JOIN pg_catalog.pg_constraint u ON u.oid = k.conindid;

CREATE VIEW constraint_column_usage AS
SELECT current_database() AS table_catalog, n.nspname AS table_schema, c.relname AS table_name,
    a.attname AS column_name, current_database() AS constraint_catalog, own.nspname AS constraint_schema,
    k.conname AS constraint_name
FROM pg_catalog.pg_constraint k
    JOIN pg_catalog.pg_namespace own ON own.oid = k.connamespace
    JOIN pg_catalog.pg_class c ON c.oid = CASE k.contype WHEN 'f' THEN k.confrelid ELSE k.conrelid END
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (coalesce(k.confkey, k.conkey));

CREATE VIEW referential_constraints AS
SELECT current_database() AS constraint_catalog, n.nspname AS constraint_schema, k.conname AS constraint_name,
    current_database() AS unique_constraint_catalog, un.nspname AS unique_constraint_schema,
    u.conname AS unique_constraint_name, 'NONE'::text AS match_option, 'NO ACTION'::text AS update_rule,
    'NO ACTION'::text AS delete_rule
FROM pg_catalog.pg_constraint k
    JOIN pg_catalog.pg_namespace n ON n.oid = k.connamespace
    LEFT JOIN pg_catalog.pg_constraint u ON u.oid = k.conindid
    LEFT JOIN pg_catalog.pg_namespace un ON un.oid = u.connamespace
WHERE k.contype = 'f';
