//! `pg_catalog` and `information_schema`, read by queries that no client is known to send.

use ruleplan_engine::Database;
use ruleplan_serve::Server;

use crate::raw::Raw;
use crate::{assert_fails, connect, listen, rows, start};

#[test]
fn the_information_schema_lists_tables_columns_and_keys() {
    let server = start();
    let mut client = connect(&server);
    let sql =
        "select table_catalog, table_schema, table_name, table_type from information_schema.tables
        where table_schema not in ('pg_catalog', 'information_schema') order by 2, 3";
    let expected = [
        "store|archive|orders|BASE TABLE",
        "store|public|spending|VIEW",
        "store|shop|customers|BASE TABLE",
        "store|shop|orders|BASE TABLE",
    ];
    assert_eq!(rows(&mut client, sql), expected);

    let sql = "select column_name, data_type, is_nullable, character_maximum_length, numeric_precision, numeric_scale
        from information_schema.columns where table_name in ('customers', 'spending') or (column_name, column_default) = ('total', '0')
        order by table_name, ordinal_position";
    let expected = [
        "id|integer|NO|NULL|32|0",
        "name|character varying|NO|40|NULL|NULL",
        "joined|date|YES|NULL|NULL|NULL",
        "total|numeric|YES|NULL|8|2",
        "customer|integer|YES|NULL|32|0",
        "total|numeric|YES|NULL|NULL|NULL",
    ];
    assert_eq!(rows(&mut client, sql), expected);

    let sql =
        "select constraint_type, column_name, position_in_unique_constraint, unique_constraint_name
        from information_schema.table_constraints natural join information_schema.key_column_usage
            left join information_schema.referential_constraints using (constraint_name)
        where table_name = 'orders' order by 1, ordinal_position";
    let expected = [
        "FOREIGN KEY|customer|1|customers_pkey",
        "PRIMARY KEY|line|NULL|NULL",
        "PRIMARY KEY|customer|NULL|NULL",
    ];
    assert_eq!(rows(&mut client, sql), expected);
}

#[test]
fn every_system_relation_can_be_read() {
    let server = start();
    let mut client = connect(&server);
    let sql = "select oid::regclass from pg_class where oid < 16384";
    let names = rows(&mut client, sql);
    assert!(
        names.contains(&"information_schema.constraint_column_usage".to_owned()),
        "{names:?}"
    );
    for name in names {
        let statement = client.prepare(&format!("select * from {name}")).unwrap();
        client.query(&statement, &[]).unwrap();
        let listed = rows(
            &mut client,
            &format!("select count(*) from pg_attribute where attrelid = '{name}'::regclass"),
        );
        assert_eq!(listed, [statement.columns().len().to_string()], "{name}");
    }
}

#[test]
fn system_tables_are_planned_like_any_other() {
    let server = start();
    let mut client = connect(&server);
    let sql = "select name, attname from customers join pg_attribute on attnum = id
        where attrelid = 'customers'::regclass order by id desc limit 1";
    assert_eq!(rows(&mut client, sql), ["Bob|joined"]);
    let plan = rows(&mut client, &format!("explain {sql}")).join("\n");
    assert!(
        plan.contains("Join") && plan.contains("pg_attribute"),
        "{plan}"
    );
}

#[test]
fn the_spellings_of_catalog_queries_work() {
    let server = start();
    let mut client = connect(&server);
    let key = "from pg_index where indexrelid = 'orders_pkey'::regclass";
    for (sql, expected) in [
        ("'ab' operator(pg_catalog.~) '^a' collate pg_catalog.default and 1 operator(=) 1".to_owned(), "t"),
        ("'7'::pg_catalog.int2, 'ab'::\"char\", cast('n' as pg_catalog.name), '{1}'::pg_catalog.int4[]".to_owned(), "7|a|n|{1}"),
        ("'int4'::regtype, 1043::regtype::text, format_type(1700, 524294), to_regtype('none')".to_owned(), "integer|character varying|numeric(8,2)|NULL"),
        ("'archive.orders'::regclass, 'shop.orders'::regclass, to_regclass('none')".to_owned(), "archive.orders|orders|NULL"),
        (format!("indkey, indkey[0], 1 = any (indkey), array_upper(indkey, 1) {key}"), "2 1|2|t|1"),
        (format!("array(select unnest(indkey)), pg_get_indexdef(indexrelid, 2, true) {key}"), "{2,1}|customer"),
        ("pg_get_indexdef('by_total'::regclass)".to_owned(), "CREATE INDEX by_total ON shop.orders USING btree (total DESC)"),
        ("quote_ident('a'), quote_ident('order'), quote_ident('A\"')".to_owned(), "a|\"order\"|\"A\"\"\""),
    ] {
        assert_eq!(rows(&mut client, &format!("select {sql}")), [expected], "{sql}");
    }
}

#[test]
fn a_broken_table_hides_no_other() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("Good Name.csv"), "a\n1\n").unwrap();
    std::fs::write(folder.path().join("broken.csv"), b"\xff\xfe\x00").unwrap();
    let server = listen(Server::new(Database::open(folder.path()).unwrap()));
    let sql = "select oid::regclass::text from pg_class where relnamespace = 'public'::regnamespace order by 1";
    assert_eq!(
        Raw::log_in(&server).query(sql),
        "T D(\"Good Name\") D(broken) N(01000) C(SELECT 2) Z(I)"
    );
}

#[test]
fn listing_tables_or_describing_one_reads_no_other() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("good.csv"), "a\n1\n").unwrap();
    // To read this gives a warning.
    std::fs::write(folder.path().join("broken.csv"), b"\xff\xfe\x00").unwrap();
    let server = listen(Server::new(Database::open(folder.path()).unwrap()));
    let mut raw = Raw::log_in(&server);
    let sql = "select count(*) from information_schema.tables where table_schema = 'public'";
    assert_eq!(raw.query(sql), "T D(2) C(SELECT 1) Z(I)");
    let sql = "select attname from pg_attribute where attrelid = 'good'::regclass";
    assert_eq!(raw.query(sql), "T D(a) C(SELECT 1) Z(I)");
    for condition in ["relname ~ '^(good)$'", "relname = 'good'"] {
        let sql =
            format!("select relname from pg_class where {condition} and pg_table_is_visible(oid)");
        assert_eq!(raw.query(&sql), "T D(good) C(SELECT 1) Z(I)");
    }
    let sql = "select count(*) from pg_class where relname ~ '^(good|broken)$'";
    assert_eq!(raw.query(sql), "T D(2) N(01000) C(SELECT 1) Z(I)");
}

#[test]
fn a_source_that_fails_is_no_fault_of_the_statement() {
    let (bare, declared) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(bare.path().join("gone.csv"), "a\n1\n").unwrap();
    let server = listen(Server::new(Database::open(bare.path()).unwrap()));
    std::fs::remove_file(bare.path().join("gone.csv")).unwrap();
    assert_fails(&mut connect(&server), "table gone", "58000", "gone.csv");

    let schema = "create table a.t (n int); create table b.t (n int)";
    std::fs::write(declared.path().join("schema.sql"), schema).unwrap();
    let server = listen(Server::new(Database::open(declared.path()).unwrap()));
    assert_fails(&mut connect(&server), "table t", "42000", "ambiguous");
}

#[test]
fn a_dot_in_the_name_of_a_file_makes_no_schema() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("sales.2024.csv"), "a\n1\n").unwrap();
    let server = listen(Server::new(Database::open(folder.path()).unwrap()));
    let mut client = connect(&server);
    let sql = "select tablename from pg_tables where schemaname = 'public'";
    assert_eq!(rows(&mut client, sql), ["sales.2024"]);
    assert_eq!(
        rows(&mut client, r#"select a from public."sales.2024""#),
        ["1"]
    );
}
