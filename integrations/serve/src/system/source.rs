//! The system's schemas as sources. Their tables are declared in SQL, and a column that no row gives
//! a value has its default.

use ruleplan_engine::{Error, Row, Rows, ScanRequest, Source};
use rules::catalog::{Catalog, Relation, Schema, Table, TableColumn, TableStatistics};
use rules::scalar::{CompareOp, EvalError, Expr, ExprKind, Functions, Value};

use super::directory::{Directory, Entry};
use super::identifiers::number_of;
use super::rows;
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

/// The number of the one relation, or part of one, that rows with these values can be about.
fn owner_in(request: &ScanRequest, values: &[(usize, Value)]) -> Option<i64> {
    let (owner, _) = rows::by_relation(request.table.name())?;
    let (_, value) = values
        .iter()
        .find(|(at, _)| *request.table.columns()[*at].name == *owner)?;
    number_of(value)
}

/// The one name that a condition on `pg_class` allows: `relname = 'x'`, or psql's `relname ~ '^(x)$'`.
fn name_in<'r>(request: &'r ScanRequest, condition: &'r Expr) -> Option<&'r str> {
    let [column, value] = condition.inputs() else {
        return None;
    };
    let text = value.as_literal()?.as_text()?;
    (column.as_column()?.index() == request.table.position("relname")?).then_some(())?;
    match condition.kind() {
        ExprKind::Compare(CompareOp::Eq) => Some(text),
        ExprKind::Call(function) if function.name() == "regexp_like" => {
            let name = text.strip_prefix("^(")?.strip_suffix(")$")?;
            (!name.contains(|own| r"\.+*?()|[]{}^$".contains(own))).then_some(name)
        }
        _ => None,
    }
}

/// The relations that the rows can be about. The others need not be defined, which may take long.
fn entries_for<'d>(
    directory: &'d Directory,
    request: &'d ScanRequest,
    owner: Option<i64>,
) -> Vec<&'d Entry> {
    if let Some(oid) = owner {
        return Vec::from_iter(directory.owner(oid));
    }
    let name = request.filter.iter().find_map(|own| name_in(request, own));
    let named = Vec::from_iter(name.into_iter().flat_map(|name| directory.named(name)));
    match named.is_empty() {
        true => directory.entries.iter().collect(),
        false => named,
    }
}

fn read(request: &ScanRequest, owner: Option<i64>) -> Result<Rows<'static>, Error> {
    let context = Context::current()?;
    let wanted = request
        .columns
        .iter()
        .map(|&at| &request.table.columns()[at]);
    let wanted = wanted.map(|column| Ok((&*column.name, default_of(column)?)));
    let wanted = wanted.collect::<Result<_, EvalError>>()?;
    let mut listing = Listing {
        request,
        wanted,
        rows: Vec::new(),
    };
    if let Some((_, list)) = rows::by_relation(request.table.name()) {
        for entry in entries_for(&context.served.directory, request, owner) {
            context.check_interruption()?;
            list(&context.served, entry, &mut listing);
        }
    } else {
        rows::list(request.table.name(), &context, &mut listing);
    }
    Ok(Box::new(listing.rows.into_iter().map(Ok)))
}

/// The rows of one scan, while they are made.
pub(super) struct Listing<'a> {
    request: &'a ScanRequest,
    /// The name and the default of each column that is read.
    wanted: Vec<(&'a str, Value)>,
    rows: Vec<Row>,
}

impl Listing<'_> {
    /// Adds a row, from some of its columns by name.
    pub fn add(&mut self, cells: &[(&str, Value)]) {
        let value = |(name, default): &(&str, Value)| {
            let cell = cells.iter().find(|(own, _)| own == name);
            cell.map_or(default, |(_, value)| value).clone()
        };
        self.rows.push(self.wanted.iter().map(value).collect());
    }

    pub fn reads(&self, column: &str) -> bool {
        self.wanted.iter().any(|(name, _)| *name == column)
    }

    /// Whether a row with this value may pass the filter.
    pub fn admits(&self, column: &str, value: Value) -> bool {
        let position = self.request.table.position(column);
        let is_on_column = |condition: &Expr| {
            condition
                .columns()
                .iter()
                .all(|id| Some(id.index()) == position)
        };
        self.request
            .filter
            .filter(is_on_column)
            .holds(&|_| value.clone())
            .unwrap_or(true)
    }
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
        read(request, owner_in(request, &request.fixed_values()))
    }

    fn look_up(
        &self,
        request: &ScanRequest,
        key: &[(usize, Value)],
    ) -> Result<Option<Rows<'static>>, Error> {
        owner_in(request, key)
            .map(|owner| read(request, Some(owner)))
            .transpose()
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
