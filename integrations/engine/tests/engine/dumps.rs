//! Schemas as `pg_dump --schema-only --clean --create` and SQLite's `.schema` write them.

use ruleplan_engine::Database;
use rules::catalog::Table;
use tempfile::TempDir;

use crate::sources::table;
use crate::{assert_fails, folder, run, run_bound};

const CUSTOMERS: &str = "id,name,Zip Code,seen,k,end,begin,f,nick,tags,grid,at\n\
    1,Ada,12345,2024-01-31 08:00:00,1,1,,,x,{a},{},2024-01-31\n2,Bob,,,0,,,,y,,,\n";

fn postgres() -> (TempDir, Database) {
    let folder = folder(&[
        ("schema.sql", include_str!("dumps/postgres.sql")),
        ("customers.csv", CUSTOMERS),
        ("orders.csv", "id,customer,total,tax,note\n7,1,2.5,0.5,\n"),
        ("audit.orders.csv", "id,what,original\n3,new,7\n4,old,\n"),
        ("log.csv", "id,o\n5,9\n"),
        ("capital.csv", "name,state\nBern,BE\n"),
    ]);
    let database = Database::open(folder.path()).unwrap();
    (folder, database)
}

fn names(table: &Table) -> Vec<&str> {
    table.columns().iter().map(|column| &*column.name).collect()
}

#[test]
fn tables_of_one_name_in_two_schemas_stay_apart() {
    let (_folder, database) = postgres();
    for (sql, expected) in [
        ("select id from orders", "7"),
        ("select id from public.orders", "7"),
        ("select id from audit.orders order by id", "3; 4"),
        ("select * from audit.pairs", "7,new"),
        ("select a.id, b.id from audit.log a, log b", "5,5"),
        (
            "select public.orders.id, audit.orders.id from orders, audit.orders where original is null",
            "7,4",
        ),
    ] {
        assert_eq!(run(&database, sql).expect(sql).1, expected, "{sql}");
    }
    assert_fails(
        run(&database, "select 1 from audit.customers"),
        "no table audit.customers",
    );
}

#[test]
fn a_views_names_stay_in_its_own_source() {
    let schema = "create table a.t (n int); create table b.t (n int); create table u (n int);
        create view v as select n from public.u; set search_path = b; create view w as select n from t";
    let model = r#"{"schemas": [{"name": "x", "source": "x"}, {"name": "y", "source": "y"}]}"#;
    let folder = folder(&[
        ("model.json", model),
        ("x/u.csv", "n\n1\n"),
        ("y/schema.sql", schema),
        ("y/u.csv", "n\n2\n"),
        ("y/a.t.csv", "n\n3\n"),
        ("y/b.t.csv", "n\n4\n"),
    ]);
    let database = Database::open(folder.path().join("model.json")).unwrap();
    assert_eq!(
        run(&database, "select * from v, y.a.t, w").unwrap().1,
        "2,3,4"
    );
    assert_fails(
        run(&database, "select * from t"),
        "ambiguous: write a.t or b.t",
    );
}

#[test]
fn only_the_constraints_that_hold_are_kept() {
    let (_folder, database) = postgres();
    let orders = table(&database, "orders");
    assert_eq!(orders.keys(), [[0]]);
    assert_eq!(&*orders.foreign_keys()[0].table, "customers");
    assert_eq!(orders.indexes().len(), 1);
    assert_eq!(orders.columns()[2].data_type.to_string(), "DECIMAL(10, 2)");
    assert!(table(&database, "log").foreign_keys().is_empty());
    assert!(table(&database, "city").keys().is_empty());
    assert_eq!(names(&table(&database, "capital")), ["name", "state"]);
    assert_eq!(names(&table(&database, "typed")), ["a", "b"]);
    assert_eq!(names(&table(&database, "T;1")), ["a\"b"]);
}

#[test]
fn views_run_as_postgresql_spells_them() {
    let (_folder, database) = postgres();
    for (sql, expected) in [
        ("select name from named", "Ada"),
        (
            "select * from grouped order by id",
            "1,Ada,1,2.50,; 2,Bob,0,NULL,",
        ),
        ("select * from mv", "1,1"),
    ] {
        assert_eq!(run(&database, sql).expect(sql).1, expected, "{sql}");
    }
    let escaped = "select id from customers where name || '%' ~~ like_escape('Ada#%', '#')";
    assert_eq!(run(&database, escaped).unwrap().1, "1");
}

#[test]
fn a_column_of_an_unknown_type_fails_only_the_queries_that_use_it() {
    let (_folder, database) = postgres();
    for sql in [
        "select max(id) from (select * from customers) c",
        "select max(id) from (select nick as n, id from customers) c",
        "select count(*) as nick from customers a where exists (select * from customers)",
    ] {
        assert_eq!(run(&database, sql).expect(sql).1, "2");
        assert_eq!(run_bound(&database, sql).expect(sql), "2");
    }
    for sql in [
        "select nick from customers",
        "select id from customers where nick = 'x'",
        "select id from customers where nick is null",
        "select count(nick) from customers",
        "select id from named order by nick",
        "select count(*) from (select distinct nick from customers) c",
        "select count(*) from (select nick from customers group by 1) c",
        "select count(*) from (select nick from named union select nick from named) c",
        "select a.id from customers a join customers b using (nick)",
        "select (select nick from customers limit 1) is null",
        "select count(*) from customers a, lateral (select a.nick as n) b where n is null",
    ] {
        let message =
            "the column customers.nick has the type `public.citext`, which is not supported";
        assert_fails(run(&database, sql), message);
    }
    assert_fails(
        run(&database, "select * from orders"),
        "orders.during has the type `tsrange`",
    );
    assert_fails(
        run(&database, "select l from customers"),
        "has the collation loose",
    );
}

#[test]
fn tables_without_files_keep_their_statistics() {
    let (folder, database) = postgres();
    let path = folder.path().join("stats.json");
    std::fs::write(path, r#"{"tables": {"city": {"rows": 42}}}"#).unwrap();
    database.analyze(|_| {}).unwrap();
    assert!(database.take_warnings()[0].contains("is not analyzed"));
    let database = Database::open(folder.path()).unwrap();
    let rows =
        ["city", "orders", "audit.orders"].map(|name| table(&database, name).statistics().rows);
    assert_eq!(rows, [Some(42.0), Some(1.0), Some(2.0)]);
    assert_eq!(database.take_warnings(), [""; 0]);
}

#[test]
fn sqlites_schema_has_its_quotes_and_its_types() {
    let rows = "Id,unit price,qty,note,code,owner,at\n5000000000,1.5,2,9,a,8,\n2,1,1,10,b,,\n";
    let folder = folder(&[
        ("schema.sql", include_str!("dumps/sqlite.sql")),
        ("Order Details.csv", rows),
    ]);
    let database = Database::open(folder.path()).unwrap();
    assert_eq!(
        run(&database, "select * from big").unwrap().1,
        "5000000000,1.5"
    );
    let untyped = r#"select max(note) from "Order Details""#;
    assert_eq!(run(&database, untyped).unwrap().1, "10");
    assert!(table(&database, "Order Details").foreign_keys().is_empty());
    assert_eq!(table(&database, "pair").keys(), [vec![0, 1], vec![1]]);
    assert_eq!(names(&table(&database, "docs")), ["title", "body"]);
}
