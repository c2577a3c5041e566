\restrict key
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
DROP DATABASE shop;
CREATE DATABASE shop WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE_PROVIDER = libc LOCALE = 'C.UTF-8';
\unrestrict key
\connect shop
\restrict key
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA "Odd Name";
CREATE SCHEMA audit;
CREATE COLLATION public.loose (provider = libc, locale = 'C.utf8');
CREATE EXTENSION IF NOT EXISTS btree_gist WITH SCHEMA public;
COMMENT ON EXTENSION btree_gist IS 'support for indexing common datatypes in GiST';
CREATE EXTENSION IF NOT EXISTS citext WITH SCHEMA public;
COMMENT ON EXTENSION citext IS 'data type for case-insensitive character strings';
CREATE EXTENSION IF NOT EXISTS postgres_fdw WITH SCHEMA public;
COMMENT ON EXTENSION postgres_fdw IS 'foreign-data wrapper for remote PostgreSQL servers';
CREATE DOMAIN audit.code AS character varying(4) COLLATE pg_catalog."C";
CREATE TYPE public.fr AS RANGE (
    subtype = double precision,
    multirange_type_name = public.fr_multirange
);
CREATE DOMAIN public.money2 AS numeric(10,2) NOT NULL DEFAULT 0
	CONSTRAINT money2_check CHECK ((VALUE >= (0)::numeric));
CREATE TYPE public.mood AS ENUM (
    'a;b',
    'it''s'
);
CREATE TYPE public.pair AS (
	a integer,
	b text
);
CREATE FUNCTION public.f(begin integer) RETURNS integer
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT
         CASE
             WHEN (begin > 0) THEN 1
             ELSE NULL::integer
         END AS "case";
 SELECT 2;
END;
CREATE FUNCTION public.g() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ begin create table y (a int); return new; end; $$;
CREATE PROCEDURE public.p()
    LANGUAGE sql
    BEGIN ATOMIC
END;
CREATE AGGREGATE public.total(integer) (
    SFUNC = int4pl,
    STYPE = integer
);
CREATE OPERATOR public.=== (
    FUNCTION = int4eq,
    LEFTARG = integer,
    RIGHTARG = integer
);
CREATE TEXT SEARCH CONFIGURATION public.ts (
    PARSER = pg_catalog."default" );
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR asciiword WITH english_stem;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR word WITH english_stem;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR numword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR email WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR url WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR host WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR sfloat WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR version WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR hword_numpart WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR hword_part WITH english_stem;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR hword_asciipart WITH english_stem;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR numhword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR asciihword WITH english_stem;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR hword WITH english_stem;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR url_path WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR file WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR "float" WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR "int" WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ts
    ADD MAPPING FOR uint WITH simple;
CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw;
CREATE USER MAPPING FOR public SERVER far;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE "Odd Name"."T;1" (
    "a""b" integer
);
CREATE TABLE audit.log (
    id integer,
    o integer
);
CREATE TABLE audit.orders (
    id integer NOT NULL,
    what audit.code,
    original bigint
);
CREATE TABLE public.orders (
    id bigint NOT NULL,
    customer integer NOT NULL,
    total public.money2,
    tax numeric GENERATED ALWAYS AS (((total)::numeric * 0.2)) STORED,
    during tsrange,
    note text
);
ALTER TABLE ONLY public.orders ALTER COLUMN total SET (n_distinct=3);
ALTER TABLE ONLY public.orders ALTER COLUMN note SET STATISTICS 10;
ALTER TABLE ONLY public.orders ALTER COLUMN note SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.orders ALTER COLUMN note SET COMPRESSION pglz;
ALTER TABLE ONLY public.orders REPLICA IDENTITY FULL;
ALTER TABLE ONLY public.orders FORCE ROW LEVEL SECURITY;
COMMENT ON COLUMN public.orders.id IS 'create table x; --';
CREATE VIEW audit.pairs AS
 SELECT orders.id,
    o2.what
   FROM (public.orders
     JOIN audit.orders o2 ON ((o2.original = orders.id)))
  WHERE (((orders.total)::numeric >= (1)::numeric) AND ((orders.total)::numeric <= (100)::numeric));
CREATE TABLE public.city (
    name text NOT NULL
);
CREATE TABLE public.capital (
    name text,
    state text
)
INHERITS (public.city);
CREATE TABLE public.customers (
    id integer NOT NULL,
    name character varying(40) DEFAULT 'a\''b;'::character varying NOT NULL,
    "Zip Code" character(5),
    m public.mood,
    nick public.citext,
    tags text[] DEFAULT ARRAY['x]'::text, 'y'::text],
    grid integer[],
    span interval day to second,
    seen timestamp(3) without time zone DEFAULT (now() AT TIME ZONE 'utc'::text),
    at timestamp with time zone,
    l text COLLATE public.loose,
    k integer DEFAULT 
CASE
    WHEN (random() IS NOT NULL) THEN 1
    ELSE '-1'::integer
END NOT NULL,
    "end" integer,
    begin integer,
    bits bit varying(3),
    f real DEFAULT '10000000000'::numeric
);
CREATE SEQUENCE public.customers_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.customers_id_seq OWNED BY public.customers.id;
CREATE TABLE public.events (
    id integer NOT NULL,
    d date NOT NULL
)
PARTITION BY RANGE (d);
CREATE TABLE public.events_24 (
    id integer NOT NULL,
    d date NOT NULL
);
CREATE VIEW public.exprs AS
 SELECT EXTRACT(year FROM customers.seen) AS y,
    TRIM(BOTH FROM customers.name) AS t,
    SUBSTRING(customers.name FROM 2 FOR 1) AS s,
    POSITION(('d'::text) IN (customers.name)) AS p,
    (customers.seen + '1 day'::interval) AS next,
    ((customers.seen)::date >= CURRENT_DATE) AS soon,
        CASE customers."end"
            WHEN 1 THEN 'a'::text
            ELSE 'b'::text
        END AS c,
    ((customers.name)::text ~~* 'a%'::text) AS i,
    ((customers.name)::text ~~ ANY (ARRAY['A%'::text, 'B%'::text])) AS la,
    '-1'::integer AS neg,
    rank() OVER (ORDER BY customers.id) AS r,
    NULLIF(customers.k, 0) AS nf,
    GREATEST(customers.k, 2) AS g,
    ((customers.name)::text || '!'::text) AS cat,
    date_trunc('month'::text, customers.seen) AS dt,
    (customers.seen < CURRENT_TIMESTAMP) AS past,
    ((customers.name)::text ~~ like_escape('A#%'::text, '#'::text)) AS esc,
    (customers."Zip Code" = '12345'::bpchar) AS z
   FROM public.customers;
CREATE VIEW public.grouped AS
SELECT
    NULL::integer AS id,
    NULL::character varying(40) AS name,
    NULL::bigint AS n,
    NULL::numeric AS s,
    NULL::text AS m;
CREATE MATERIALIZED VIEW public.mv AS
 SELECT orders.customer,
    count(*) AS count
   FROM public.orders
  GROUP BY orders.customer
  WITH NO DATA;
CREATE VIEW public.named WITH (security_barrier='true') AS
 SELECT customers.id,
    customers.name,
    customers."Zip Code",
    customers.m,
    customers.nick,
    customers.tags,
    customers.grid,
    customers.span,
    customers.seen,
    customers.at,
    customers.l,
    customers.k,
    customers."end",
    customers.begin,
    customers.bits,
    customers.f
   FROM public.customers
  WHERE (((customers.name)::text = ANY ((ARRAY['Ada'::character varying, 'Al'::character varying])::text[])) AND ((customers.name)::text <> ALL ((ARRAY['x'::character varying, 'y'::character varying])::text[])) AND ((customers.name)::text !~~ 'z%'::text))
  WITH LOCAL CHECK OPTION;
CREATE TABLE public.nothing (
);
ALTER TABLE public.orders ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE FOREIGN TABLE public.remote (
    x integer NOT NULL
)
SERVER far
OPTIONS (
    table_name 'z'
);
ALTER FOREIGN TABLE public.remote ALTER COLUMN x OPTIONS (
    column_name 'y'
);
CREATE TABLE public.typed OF public.pair (
    a NOT NULL
);
ALTER TABLE ONLY public.events ATTACH PARTITION public.events_24 FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
ALTER TABLE ONLY public.customers ALTER COLUMN id SET DEFAULT nextval('public.customers_id_seq'::regclass);
ALTER TABLE ONLY audit.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.city
    ADD CONSTRAINT city_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT "customers_name_Zip Code_key" UNIQUE NULLS NOT DISTINCT (name, "Zip Code") DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_nick_key UNIQUE (nick);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id, d);
ALTER TABLE ONLY public.events_24
    ADD CONSTRAINT events_24_pkey PRIMARY KEY (id, d);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_id_during_excl EXCLUDE USING gist (id WITH =, during WITH &&);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE public.orders CLUSTER ON orders_pkey;
ALTER TABLE ONLY public.typed
    ADD CONSTRAINT typed_pkey PRIMARY KEY (a);
CREATE INDEX customers_name_idx ON public.customers USING btree (name COLLATE "C");
CREATE UNIQUE INDEX mv_customer_idx ON public.mv USING btree (customer);
CREATE INDEX orders_customer_idx ON public.orders USING hash (customer);
CREATE INDEX orders_customer_total_note_idx ON public.orders USING btree (customer DESC NULLS LAST, total) INCLUDE (note) WITH (fillfactor='50');
CREATE UNIQUE INDEX orders_note_idx ON public.orders USING btree (note) WHERE ((total)::numeric > (0)::numeric);
ALTER INDEX public.events_pkey ATTACH PARTITION public.events_24_pkey;
CREATE STATISTICS public.st ON id, customer FROM public.orders;
CREATE RULE r AS
    ON INSERT TO audit.log DO ( SELECT 1 AS "?column?";
 SELECT 2 AS "?column?";
);
CREATE OR REPLACE VIEW public.grouped AS
 SELECT c.id,
    c.name,
    count(*) FILTER (WHERE ((o.total)::numeric > 1.5)) AS n,
    sum((o.total)::numeric) AS s,
    COALESCE(max(o.note), ''::text) AS m
   FROM (public.customers c
     LEFT JOIN public.orders o ON ((o.customer = c.id)))
  GROUP BY c.id;
CREATE CONSTRAINT TRIGGER ct AFTER INSERT ON public.orders NOT DEFERRABLE INITIALLY IMMEDIATE FOR EACH ROW EXECUTE FUNCTION public.g();
CREATE TRIGGER t BEFORE UPDATE OF begin ON public.customers FOR EACH ROW EXECUTE FUNCTION public.g();
ALTER TABLE ONLY audit.log
    ADD CONSTRAINT log_o_fkey FOREIGN KEY (o) REFERENCES audit.orders(id) NOT VALID;
ALTER TABLE ONLY audit.orders
    ADD CONSTRAINT orders_original_fkey FOREIGN KEY (original) REFERENCES public.orders(id) MATCH FULL;
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_customer_fkey FOREIGN KEY (customer) REFERENCES public.customers(id) ON UPDATE CASCADE ON DELETE SET DEFAULT;
CREATE PUBLICATION pub WITH (publish = 'insert, update, delete, truncate');
ALTER PUBLICATION pub ADD TABLE ONLY public.orders;
GRANT CREATE ON SCHEMA audit TO PUBLIC;
GRANT SELECT ON TABLE audit.pairs TO PUBLIC;
GRANT SELECT ON TABLE public.exprs TO PUBLIC;
GRANT SELECT ON TABLE public.grouped TO PUBLIC;
GRANT SELECT ON TABLE public.mv TO PUBLIC;
GRANT SELECT ON TABLE public.named TO PUBLIC;
ALTER DEFAULT PRIVILEGES FOR ROLE postgres GRANT SELECT ON TABLES  TO PUBLIC;
\unrestrict key
