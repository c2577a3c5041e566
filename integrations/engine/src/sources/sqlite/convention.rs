//! What can run in SQLite.

use planner_runtime::{Cx, Delivers, Plan, Providers, Traits};
use ruleplan_sql::__private::sqlite;
use rules::ColumnSet;
use rules::algebra::{Collation, Scan, SortOrder};
use rules::catalog::Table;
use rules::lookup::lookups;
use rules::scalar::{AggregateCall, DataType, Expr};

use super::SqliteSource;
use super::file::SqliteFile;
use super::trust::StoredColumns;
use crate::pushdown::{Input, Remote, register_pass_through};
use crate::source_of;

rule_macros::include_rules!("sqlite.rules");

mod in_sqlite {
    crate::pushdown_guards!(super::SqliteFile);
}

pub(super) fn providers(providers: &mut Providers) {
    providers
        .on::<Delivers, SqliteSort>(|cx, sort, _| Traits::of::<Collation>(cx, &sort.order))
        .on::<Delivers, SqliteLimit>(|cx, limit, _| Traits::of::<Collation>(cx, &limit.order));
    register_pass_through::<SqliteSort>(providers);
    register_pass_through::<FromSqlite>(providers);
}

impl Remote for SqliteFile {
    fn of(table: &Table) -> Option<Self> {
        Some(source_of::<SqliteSource>(table)?.file.clone())
    }

    fn joined_tables(table: &Table) -> usize {
        let source = source_of::<SqliteSource>(table);
        let definition = source.and_then(|source| source.definition(table.name()).ok());
        definition.map_or(usize::MAX, |definition| definition.joined_tables)
    }

    fn can_compare(&self, column: &Expr, input: &Input) -> bool {
        can_read(column.columns(), input)
    }

    fn can_test(&self, condition: &Expr, input: &Input) -> bool {
        condition.columns().is_subset(&input.outputs)
            && sqlite::can_test(condition)
            && StoredColumns(&input.stored).can_test(condition, input.rows)
    }

    fn can_select(&self, expr: &Expr, data_type: DataType, input: &Input) -> bool {
        // A decimal is read back at its column's scale, so that must be the scale that it came with.
        let keeps_type =
            expr.data_type().base() != DataType::DECIMAL || expr.data_type() == data_type;
        keeps_type && sqlite::can_select(expr) && can_read(expr.columns(), input)
    }

    fn can_aggregate(&self, call: &AggregateCall, input: &Input) -> bool {
        sqlite::can_aggregate(call)
            && call.exprs().all(|expr| can_read(expr.columns(), input))
            && StoredColumns(&input.stored).cannot_overflow(call, input.rows)
    }
}

fn can_read(columns: &ColumnSet, input: &Input) -> bool {
    columns.is_subset(&input.outputs)
        && StoredColumns(&input.stored).are_regular(columns, input.rows)
}

fn whole_table(cx: &Cx, found: &Plan) -> Option<Plan> {
    Some(cx.add(Scan::clone(&*cx.get::<Scan>(*found)?), []))
}

fn keyed_scan(cx: &Cx, table: &Plan, file: &SqliteFile) -> Option<Plan> {
    let scan = cx.get::<Scan>(*table)?;
    let (table, columns) = (scan.table.clone(), scan.columns.clone());
    Some(cx.add(SqliteKeyedScan::new(table, columns, file.clone()), []))
}
