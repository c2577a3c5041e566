//! How an engine spells things.

use rules::catalog::Table;
use rules::scalar::{AggregateCall, DataType, Expr, TableCall, Value};

use super::{Scope, Unsupported, Written, postgres};

/// Syntax that an engine may lack. The writer then finds another way, or refuses the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// `JOIN LATERAL`.
    Lateral,
    /// `LIMIT` or `OFFSET` by a column of an outer query.
    CorrelatedLimit,
    /// `GROUP BY GROUPING SETS`, with `GROUPING`.
    GroupingSets,
    /// `INTERSECT ALL` and `EXCEPT ALL`.
    BagOperations,
    /// `(VALUES ...) AS t(a, b)`. Without it, the columns are `column1` and so on.
    ColumnAliases,
    /// `WITH w AS MATERIALIZED`.
    Materialized,
    /// A `WITH` query that reads the recursion in whose step it is.
    WithInRecursion,
    /// `DISTINCT` in a window function.
    DistinctInWindow,
    /// A `FULL JOIN` whose condition is no equality.
    AnyFullJoin,
}

/// The SQL of one engine. Each default is PostgreSQL's, so override what differs.
///
/// Each expression that a method returns must be safe as an operand, so put an operator in parentheses.
/// No name or string that a method gets has a NUL character.
pub trait Dialect {
    /// The engine's name, for errors.
    fn name(&self) -> &str;

    /// Whether the engine has this syntax.
    fn supports(&self, feature: Feature) -> bool {
        !matches!(feature, Feature::DistinctInWindow | Feature::AnyFullJoin)
    }

    /// A name as a quoted identifier.
    fn identifier(&self, name: &str) -> String {
        crate::sqlite::quote(name)
    }

    /// A string as a literal.
    fn string(&self, text: &str) -> String {
        postgres::string(text)
    }

    /// A type as it is written in a cast.
    fn type_name(&self, data_type: DataType) -> Written {
        let refusal = || Unsupported::new(format_args!("the type {data_type}"), self.name());
        postgres::type_name(data_type).ok_or_else(refusal)
    }

    /// A constant of the type.
    fn literal(&self, value: &Value, data_type: DataType) -> Written {
        postgres::literal(self, value, data_type)
    }

    /// The placeholder with this number, from one.
    fn parameter(&self, number: usize, data_type: DataType) -> Written {
        match data_type {
            DataType::Null => Ok(format!("${number}")),
            _ => self.typed(&format!("${number}"), data_type),
        }
    }

    /// `sql`, whose values are of the type, in a form from which the engine knows that.
    fn typed(&self, sql: &str, data_type: DataType) -> Written {
        Ok(format!(
            "CAST({sql} AS {})",
            self.type_name(data_type.base())?
        ))
    }

    /// The value of a table's column, given the SQL that names it. It must be NULL where that is.
    fn stored_column(&self, name: String, _table: &Table, _position: usize) -> String {
        name
    }

    /// A value to sort or to compare by `<`. Strings must compare by their bytes.
    fn ordered(&self, sql: String, data_type: DataType) -> String {
        match data_type.element().unwrap_or(data_type).is_text() {
            true => format!("({sql} COLLATE \"C\")"),
            false => sql,
        }
    }

    /// A value to group by or to compare by `=`.
    fn equated(&self, sql: String, _data_type: DataType) -> String {
        sql
    }

    /// Any expression but a column or a literal. Leave the rest to [`Scope::standard`].
    fn expr(&self, expr: &Expr, scope: &Scope<'_>) -> Written {
        scope.standard(expr)
    }

    /// A call of an aggregate. `over` is empty, or its window, starting with ` OVER`.
    fn aggregate(&self, call: &AggregateCall, over: &str, scope: &Scope<'_>) -> Written {
        postgres::aggregate(call, over, scope)
    }

    /// The item of `FROM` for a table function. If it has one of `columns` more than the function has, the
    /// last numbers the rows. These names need no quotes.
    fn table_function(
        &self,
        call: &TableCall,
        alias: &str,
        columns: &[String],
        scope: &Scope<'_>,
    ) -> Written {
        // In `FROM`, all its rows would be stored before a limit could stop it.
        if let [column] = columns {
            return Ok(format!(
                "(SELECT {} AS {column}) AS {alias}",
                postgres::table_call(call, scope)?
            ));
        }
        postgres::table_function(call, alias, columns, scope)
    }

    /// The clause that skips and counts rows. A count may be NULL, which is as if it were missing.
    fn limit(&self, offset: Option<&str>, fetch: Option<&str>) -> String {
        let clauses = [("LIMIT", fetch), ("OFFSET", offset)].into_iter();
        let clauses = clauses.filter_map(|(word, count)| Some(format!("{word} {}", count?)));
        clauses.collect::<Vec<_>>().join(" ")
    }

    /// An aggregate that gives the value of the only row, and fails on a second. It is for engines whose
    /// scalar subqueries do not fail so.
    fn only_value(&self, _sql: &str) -> Option<String> {
        None
    }
}
