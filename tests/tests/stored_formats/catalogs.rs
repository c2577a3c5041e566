//! Whole catalogs. That of the second release has what `analyze` and `advise --write` stored in it.

use ruleplan_engine::{Database, MemorySource, OpenOptions};
use rules::catalog::{Catalog, Relation, StatisticsFile, Table};
use rules::scalar::{DataType, Value};

use crate::{FOLDER, model, run_in};

/// A table in memory stands in for the server, and holds the address that it was given.
fn second_model() -> Database {
    let options = OpenOptions::new().scheme("postgres", |address| {
        let table = Table::builder("given").column("address", DataType::TEXT);
        MemorySource::default().with_table(table, vec![vec![Value::from(address)]])
    });
    options.open(format!("{FOLDER}/v0_2/model.json")).unwrap()
}

fn table(database: &Database, path: &[&str]) -> Table {
    match database.relation(path).unwrap() {
        Some(Relation::Table(table)) => table,
        _ => panic!("{path:?} is no table"),
    }
}

#[test]
fn every_table_and_view_opens() {
    // The first release's statistics have entries for a table and a column that are gone.
    for (database, warnings) in [(model(), 2), (second_model(), 0)] {
        let schemas = database.sources();
        for (schema, source) in schemas.filter(|(schema, _)| *schema != Some("tpch")) {
            for name in source.names() {
                let sql = format!("select * from {}.{name}", schema.unwrap());
                assert!(!run_in(&database, &sql).0.is_empty(), "{sql}");
            }
        }
        let given = database.take_warnings();
        assert_eq!(given.len(), warnings, "{given:?}");
    }
}

#[test]
fn a_model_keeps_its_sources_and_markers_of_null() {
    let database = second_model();
    for (sql, cells) in [
        ("select visitor from log.visits", &["ann", "NULL", ""][..]),
        ("select * from given", &["postgres://ann@localhost/depot"]),
        ("select * from declared.audit.count", &["1", "2"]),
        ("select * from heavy", &["10"]),
        (
            "select weight, code, label, sent, notes, sizes from parcel where id = 5",
            &[
                "NULL",
                "00000000-0000-4000-8000-000000000005",
                "\\x01ff",
                "2024-03-05 06:00:00+00",
                r#"{"fragile": false}"#,
                "{1,NULL}",
            ],
        ),
    ] {
        assert_eq!(run_in(&database, sql).0, cells, "{sql}");
    }
}

#[test]
fn advised_summaries_are_still_read() {
    let sql = "select sum(weight) from parcel group by bin order by bin";
    let (cells, plan) = run_in(&second_model(), sql);
    assert_eq!(cells, ["1900", "2200", "1000"]);
    assert!(plan.contains("summary_1_parcel"), "{plan}");
}

#[test]
fn statistics_of_the_new_types_are_those_of_the_rows() {
    let database = second_model();
    let parcel = table(&database, &["base", "parcel"]);
    let file = StatisticsFile::parse(include_str!("v0_2/depot/stats.json")).unwrap();
    let statistics = file.read_table(&parcel).unwrap();
    assert_eq!(statistics.rows, Some(12.0));
    for (position, column) in parcel.columns().iter().enumerate() {
        let (name, stored) = (&column.name, statistics.column(position));
        let ask = |what: &str| run_in(&database, &format!("select {what} from parcel")).0;
        let in_order = format!("select {name} from parcel where {name} is not null order by 1");
        let values = run_in(&database, &in_order).0;
        let bounds = [&stored.min, &stored.max].map(|bound| bound.as_ref().unwrap().to_string());
        assert_eq!(bounds, [&*values[0], &*values[values.len() - 1]]);
        assert_eq!(stored.nulls, Some(12.0 - values.len() as f64), "{name}");
        let distinct = ask(&format!("count(distinct {name})"));
        assert_eq!(distinct, [stored.distinct.unwrap().to_string()]);
        assert!(stored.common.is_some(), "{name}");

        let sample = statistics.sample.as_ref().unwrap().column(position);
        let mut sampled = Vec::from_iter(sample.unwrap().map(|(value, _)| value.to_string()));
        let mut all = ask(name);
        sampled.sort();
        all.sort();
        assert_eq!(sampled, all);
    }
}

#[test]
fn statistics_without_values_are_read_beside_their_file() {
    let visits = table(&second_model(), &["log", "visits"]);
    let visitor = visits.statistics().column(1);
    // Measured afresh, it would have bounds.
    assert_eq!(
        (visitor.distinct, visitor.nulls, &visitor.max),
        (Some(2.0), Some(1.0), &None)
    );
}
