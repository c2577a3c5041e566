//! A plan as a query for another engine.

use std::sync::Arc;

use clap::ValueEnum;
use planner_runtime::{Cx, Plan};
use ruleplan_engine::{Source, attached_source};
use ruleplan_sql::generate::{Dialect, DuckDb, Postgres, SqlWriter, Sqlite};
use rules::Query;
use rules::algebra::Scan;
use rules::catalog::Table;

use crate::Failure;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum DialectName {
    #[value(alias = "postgresql")]
    Postgres,
    Sqlite,
    Duckdb,
}

pub(super) fn as_sql(cx: &Cx, query: &Query, name: Option<DialectName>) -> Result<String, Failure> {
    let plain: &dyn Dialect = match name {
        None | Some(DialectName::Postgres) => &Postgres,
        Some(DialectName::Sqlite) => &Sqlite,
        Some(DialectName::Duckdb) => &DuckDb,
    };
    let own = only_source(cx, query.plan).and_then(|source| source.dialect());
    let dialect = own
        .as_deref()
        .filter(|own| own.name() == plain.name())
        .unwrap_or(plain);
    let table_name = |table: &Table| {
        let within = match attached_source(table) {
            Ok(source) => source.name_parts(table.name()),
            Err(_) => vec![table.name().to_owned()],
        };
        let parts = table
            .schema()
            .into_iter()
            .chain(within.iter().map(String::as_str));
        Ok(Vec::from_iter(parts.map(|part| dialect.identifier(part))).join("."))
    };
    let writer = SqlWriter::new(cx, dialect).with_table_names(&table_name);
    Ok(writer.indented().query(query).map_err(Failure::input)?.sql)
}

/// The source that has all the plan's tables, if one does.
fn only_source(cx: &Cx, plan: Plan) -> Option<&Arc<dyn Source>> {
    let scans = cx
        .post_order(plan)
        .into_iter()
        .filter_map(|node| node.get::<Scan>());
    let mut sources = scans.map(|scan| attached_source(&scan.fields().table).ok());
    let first = sources.next()??;
    sources
        .all(|other| other.is_some_and(|other| Arc::ptr_eq(first, other)))
        .then_some(first)
}
