//! Cases in SQL, for the standard algebra.

use std::fmt::Display;
use std::path::Path;

use planner_runtime::{Cx, Plan, RuleError, Traits};
use rules::catalog::{Relation, Schema, StatisticsFile};
use rules::scalar::Functions;
use rules::{PlanText, Query};

use crate::{Algebra, Case};

const ESTIMATES: &str = "estimates";

/// Reads a case as one SQL query.
///
/// Its tables are those of the nearest `schema.sql` in or above the file's folder, and those that
/// the file creates before its first case. A `stats.json` beside that `schema.sql`, or else beside
/// the file, has their statistics. `show: estimates` prints rows and costs.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sql {
    functions: Option<Functions>,
    required: fn(&Cx, &Query) -> Traits,
}

impl Default for Sql {
    fn default() -> Self {
        Self {
            functions: None,
            required: |cx, query| query.required_traits(cx),
        }
    }
}

impl Sql {
    /// SQL with the built-in functions, and plans that give their rows in the query's order.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the functions and the types that cases can use.
    pub fn functions(self, functions: Functions) -> Self {
        Self {
            functions: Some(functions),
            ..self
        }
    }

    /// Sets the traits that a physical plan for a query must have.
    pub fn requiring(self, required: fn(&Cx, &Query) -> Traits) -> Self {
        Self { required, ..self }
    }
}

impl Algebra for Sql {
    fn read(&self, cx: &mut Cx, case: &Case<'_>) -> Result<(Plan, Traits), RuleError> {
        let functions = self.functions.as_ref();
        let schema = schema(case, functions.unwrap_or_else(|| Functions::builtin()))?;
        let query = ruleplan_sql::bind_statement(cx, &schema, case.input(), &[])?;
        Ok((query.plan, (self.required)(cx, &query)))
    }

    fn print(&self, cx: &Cx, plan: Plan, case: &Case<'_>) -> String {
        let text = PlanText::new(cx, plan);
        match case.shows(ESTIMATES) {
            true => text.with_estimates().to_string(),
            false => text.to_string(),
        }
    }

    fn details(&self) -> &[&'static str] {
        &[ESTIMATES]
    }
}

fn schema(case: &Case<'_>, functions: &Functions) -> Result<Schema, RuleError> {
    let file = std::fs::canonicalize(case.path())?;
    let shared_file = file
        .ancestors()
        .skip(1)
        .map(|folder| folder.join("schema.sql"))
        .find(|path| path.is_file());
    let mut sql = case.setup().to_owned();
    if let Some(path) = &shared_file {
        // The file's own statements may refer to shared tables, so the two are read as one text.
        let shared = parse_file(path, |text| {
            ruleplan_sql::read_schema_with(text, functions).map(|_| text.to_owned())
        })?;
        sql = format!("{shared}\n;{sql}");
    }
    let mut schema = ruleplan_sql::read_schema_with(&sql, functions).map_err(|error| {
        let shared_lines = sql.matches('\n').count() - case.setup().matches('\n').count();
        let line = error
            .place()
            .map_or(1, |(line, _)| line.saturating_sub(shared_lines as u64));
        format!("line {line}: {}", error.message())
    })?;

    let statistics = shared_file.unwrap_or(file).with_file_name("stats.json");
    if statistics.is_file() {
        let statistics = parse_file(&statistics, StatisticsFile::parse)?;
        let tables: Vec<_> = schema
            .tables()
            .filter(|table| statistics.has_table(table.name()))
            .cloned()
            .collect();
        for table in tables {
            schema.add(Relation::Table(
                table
                    .to_builder()
                    .statistics(statistics.for_table(&table))
                    .build()?,
            ));
        }
    }
    Ok(schema)
}

fn parse_file<T, E: Display>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, String> {
    let failed = |error: &dyn Display| format!("{}: {error}", path.display());
    let text = std::fs::read_to_string(path).map_err(|error| failed(&error))?;
    parse(&text).map_err(|error| failed(&error))
}
