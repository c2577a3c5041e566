//! The system's schemas as sources. Their tables are declared in SQL, and a column that no row gives
//! a value has its default.

use ruleplan_engine::{Error, Row, Rows, ScanRequest, Source};
use rules::catalog::{Catalog, Relation, Schema, Table, TableColumn, TableStatistics};
use rules::scalar::{EvalError, Functions, Value};

use super::identifiers::Oid;
use super::rows::{self, Cells};
use crate::context::Context;

pub(super) struct SystemSource(Schema);

impl SystemSource {
    pub fn new(script: &str, functions: &Functions) -> Self {
        let schema = ruleplan_sql::read_schema_with(script, functions);
        Self(schema.expect("the system's own schemas are valid"))
    }
}

fn default_of(column: &TableColumn) -> Result<Value, EvalError> {
    let parse = |literal: &str| Value::parse(literal.trim_matches('\''), column.data_type);
    column.default.as_deref().map_or(Ok(Value::Null), parse)
}

impl Source for SystemSource {
    fn names(&self) -> Vec<String> {
        self.0.relation_names()
    }

    fn relation(&self, name: &str) -> Result<Relation, Error> {
        let found = self.0.relation(&[name])?;
        found.ok_or_else(|| Error::source_fault(format_args!("there is no table {name}")))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>, Error> {
        self.read(&ScanRequest::all(table))
    }

    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>, Error> {
        let (context, table) = (Context::current()?, &request.table);
        let wanted = request.columns.iter().map(|&at| &table.columns()[at]);
        let wanted = wanted.map(|column| Ok((&*column.name, default_of(column)?)));
        let wanted: Vec<_> = wanted.collect::<Result<_, EvalError>>()?;
        let mut found: Vec<Row> = Vec::new();
        let add = &mut |cells: Cells<'_>| {
            let value = |(name, default): &(&str, Value)| {
                let cell = cells.iter().find(|(own, _)| own == name);
                cell.map_or(default, |(_, value)| value).clone()
            };
            found.push(wanted.iter().map(value).collect());
        };
        if let Some((owner, list)) = rows::by_relation(table.name()) {
            // A relation that the filter rules out by its number need not be defined.
            let owner = owner.and_then(|owner| table.position(owner));
            let on_owner = request.filter.filter(|condition| {
                condition
                    .columns()
                    .iter()
                    .all(|id| Some(id.index()) == owner)
            });
            for entry in &context.served.directory.entries {
                if on_owner.holds(&|_| Oid(entry.oid).into()).unwrap_or(true) {
                    context.check_interruption()?;
                    list(&context.served, entry, add);
                }
            }
        } else {
            rows::list(table.name(), &context, add);
        }
        Ok(Box::new(found.into_iter().map(Ok)))
    }

    /// Counting would define every relation.
    fn statistics(&self, table: &Table) -> TableStatistics {
        let relations =
            Context::current().map_or(0, |context| context.served.directory.entries.len());
        let mut statistics = TableStatistics::default();
        statistics.rows = Some(match table.name() {
            "pg_attribute" => 10.0 * relations as f64,
            name if rows::by_relation(name).is_some() => 2.0 * relations as f64,
            "pg_type" | "pg_settings" => 50.0,
            _ => 5.0,
        });
        statistics
    }
}
