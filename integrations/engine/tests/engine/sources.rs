//! Models, statistics, generated data, and users' own sources and functions.

use std::sync::{Arc, Mutex};

use ruleplan_engine::{Database, Error, Rows, ScanRequest, Source, TpchSource};
use rules::catalog::{Catalog, Relation, Table};
use rules::scalar::{
    Accumulator, CustomAggregate, DataType, EvalError, Function, Functions, Signature, Value,
    Volatility,
};

use crate::{assert_fails, folder, run};

pub fn table(database: &Database, name: &str) -> Table {
    match database.relation(&[name]).unwrap() {
        Some(Relation::Table(table)) => table,
        other => panic!("{name} is {other:?}"),
    }
}

#[test]
fn a_model_names_schemas_and_views() {
    let model = r#"{
        "schemas": [{"name": "a", "source": "one"}, {"name": "b", "source": "two"}],
        "views": [{"name": "sums", "sql": "select x.n + y.n as total from a.t x, b.t y"}]
    }"#;
    let schema = "create table t (n int); create view own as select n from t";
    let folder = folder(&[
        ("model.json", model),
        ("one/t.csv", "n\n1\n"),
        ("two/schema.sql", schema),
        ("two/data/t.csv", "n\n20\n"),
    ]);
    let database = Database::open(folder.path().join("model.json")).unwrap();
    assert_eq!(
        run(&database, "select total, t.n, own.n from sums, t, own")
            .unwrap()
            .1,
        "21,1,20"
    );
}

#[test]
fn a_bad_catalog_is_refused_with_the_place() {
    for (files, location, message) in [
        (
            &[("model.json", "{\n\"schema\": []}")][..],
            "model.json",
            "unknown field `schema`",
        ),
        (
            &[(
                "model.json",
                r#"{"schemas": [{"name": "a", "source": "gone"}]}"#,
            )],
            "model.json",
            "schema a:",
        ),
        (
            &[("schema.sql", "create table t (n int,\n primary key (m))")],
            "",
            "schema.sql:2",
        ),
        (
            &[
                ("t.csv", "n\n1\n"),
                ("stats.json", "{\"tables\":\n{\"t\": {\"rows\": -1}}}"),
            ],
            "",
            "negative at line 2",
        ),
        (
            &[("schema.sql", "create table t (n int)")],
            "",
            "table t has no such file",
        ),
        (
            &[("notes.txt", "")],
            "",
            "neither a schema.sql nor .csv files",
        ),
    ] {
        let folder = folder(files);
        let opened = Database::open(folder.path().join(location)).map_err(Into::into);
        assert_fails(
            opened.and_then(|database| run(&database, "select * from t")),
            message,
        );
    }
    assert_fails(
        Database::open("tpch:0").map(drop).map_err(Into::into),
        "not from 0.001",
    );
}

#[test]
fn statistics_come_from_the_data_until_they_are_stored() {
    let folder = folder(&[("t.csv", "n,day\n1,2024-01-02\n1,\n3,2024-01-01\n")]);
    let statistics = || {
        table(&Database::open(folder.path()).unwrap(), "t")
            .statistics()
            .clone()
    };
    let mut measured = statistics();
    assert_eq!(
        (
            measured.rows,
            measured.column(0).distinct,
            measured.column(1).nulls
        ),
        (Some(3.0), Some(2.0), Some(1.0))
    );
    assert_eq!(
        measured.column(1).min.as_ref().unwrap().to_string(),
        "2024-01-01"
    );

    let written = Database::open(folder.path())
        .unwrap()
        .analyze(|_| {})
        .unwrap();
    assert_eq!(written, [folder.path().join("stats.json")]);
    std::fs::write(folder.path().join("t.csv"), "n,day\n9,2030-01-01\n").unwrap();
    let mut stored = statistics();
    assert_eq!(stored.sample.take().unwrap().len(), 3);
    for (stored, measured) in stored.columns.iter_mut().zip(&mut measured.columns) {
        for column in [stored, measured] {
            assert_eq!(column.common.take().unwrap().shares().len(), 2);
        }
    }
    assert_eq!(stored, measured);
}

#[test]
fn a_failed_analysis_leaves_the_old_statistics() {
    let old = r#"{"tables": {}}"#;
    let folder = folder(&[
        ("schema.sql", "create table t (n int)"),
        ("t.csv", "n\nx\n"),
        ("stats.json", old),
    ]);
    assert_fails(
        Database::open(folder.path())
            .unwrap()
            .analyze(|_| {})
            .map_err(Into::into),
        "line 2",
    );
    assert_eq!(
        std::fs::read_to_string(folder.path().join("stats.json")).unwrap(),
        old
    );
}

#[test]
fn generated_tables_obey_their_declarations() {
    for scale in [0.001, 0.0023] {
        let source = TpchSource::new(scale).unwrap();
        for name in source.names() {
            let Relation::Table(table) = source.relation(&name).unwrap() else {
                panic!("{name}")
            };
            let key = table.primary_key().unwrap_or(&[0]).to_vec();
            let mut rows: Vec<_> = source
                .read(&ScanRequest::new(&table, key))
                .unwrap()
                .map(Result::unwrap)
                .collect();
            let count = rows.len();
            assert!(rows.is_sorted_by_key(|row| row[0].clone()), "{name}");
            assert!(
                (table.statistics().rows.unwrap() / count as f64 - 1.0).abs() < 0.05,
                "{name}"
            );
            rows.sort();
            rows.dedup();
            assert_eq!(
                rows.len() == count,
                table.primary_key().is_some(),
                "{name} at {scale}"
            );
        }
    }
}

/// Squares of the numbers below 10, and a record of what was asked of it.
#[derive(Default)]
struct Squares(Arc<Mutex<Vec<String>>>);

impl Source for Squares {
    fn names(&self) -> Vec<String> {
        vec!["squares".into()]
    }

    fn relation(&self, name: &str) -> Result<Relation, Error> {
        let columns = ["n", "square", "unused"].iter();
        let table = columns.fold(Table::builder(name), |table, name| {
            table.column(name, DataType::Integer)
        });
        Ok(Relation::Table(table.rows(10.0).build()?))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>, Error> {
        self.read(&ScanRequest::all(table))
    }

    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>, Error> {
        self.0
            .lock()
            .unwrap()
            .push(format!("{:?} where {:?}", request.columns, request.filter));
        let columns = request.columns.clone();
        Ok(Box::new((0..10_i64).map(move |n| {
            Ok(columns
                .iter()
                .map(|&at| n.pow(at as u32 + 1).into())
                .collect())
        })))
    }
}

#[test]
fn a_source_is_offered_columns_and_filters_and_may_ignore_the_filters() {
    let source = Squares::default();
    let requests = source.0.clone();
    let database = Database::new().with_source("math", source);
    assert_eq!(
        run(&database, "select n from squares where square > 60")
            .unwrap()
            .1,
        "8; 9"
    );
    assert_eq!(*requests.lock().unwrap(), ["[0, 1] where #1 > 60"]);
}

struct Product(i64);

impl Accumulator for Product {
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError> {
        self.0 *= args[0].as_int().unwrap_or(1);
        Ok(())
    }

    fn finish(&self) -> Result<Value, EvalError> {
        Ok(self.0.into())
    }
}

#[test]
fn users_functions_run_and_volatile_ones_run_for_each_call() {
    let (mut functions, calls) = (Functions::default(), Mutex::new(0));
    let next = Function::new("next", [Signature::new([], DataType::BigInt)], move |_| {
        let mut calls = calls.lock().unwrap();
        *calls += 1;
        Ok(Value::Int(*calls))
    });
    functions.add_scalar(next.with_volatility(Volatility::Volatile));
    let signature = Signature::new([DataType::BigInt], DataType::BigInt);
    functions.add_aggregate(CustomAggregate::new("product", [signature], || Product(1)));
    let database = Database::new()
        .with_source("math", Squares::default())
        .with_functions(functions);
    assert_eq!(
        run(&database, "select next(), next() from squares where n < 2")
            .unwrap()
            .1,
        "1,2; 3,4"
    );
    assert_eq!(
        run(&database, "select product(n + 1) from squares where n < 5")
            .unwrap()
            .1,
        "120"
    );
}
