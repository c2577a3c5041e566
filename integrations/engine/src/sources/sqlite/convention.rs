//! What can run in SQLite.

use planner_runtime::{Cx, Delivers, Metadata, Plan, Providers, Traits};
use ruleplan_sql::__private::sqlite;
use rules::ColumnSet;
use rules::algebra::{
    Aggregate, Collation, Filter, Join, OutputColumns, Project, Projection, Scan, SortOrder,
};
use rules::catalog::Table;
use rules::estimate::{RowCount, Selectivity};
use rules::lookup::lookups;
use rules::scalar::{Conjuncts, DataType, Expr};

use super::SqliteSource;
use super::file::SqliteFile;
use super::trust::StoredColumns;
use crate::source_of;

rule_macros::include_rules!("sqlite.rules");

// With room to spare under SQLite's limits on joins, columns, nesting and parameters.
const MAX_TABLES: usize = 32;
const MAX_COLUMNS: usize = 900;
const MAX_OPERATORS: usize = 200;
const MAX_EXPRESSION_SIZE: usize = 24_000;

pub(super) fn providers(providers: &mut Providers) {
    providers
        .on::<Delivers, SqliteSort>(|cx, sort, _| Traits::of::<Collation>(cx, &sort.order))
        .on::<Delivers, SqliteLimit>(|cx, limit, _| Traits::of::<Collation>(cx, &limit.order));
}

/// What a plan would be as a statement, if all its tables are in one file and it is not too large.
#[derive(Clone)]
struct Footprint {
    file: SqliteFile,
    stored: StoredColumns,
    tables: usize,
    operators: usize,
    expression_size: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct InSqlite;

impl Metadata for InSqlite {
    type Answer = Option<Footprint>;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Option<Footprint> {
        let node = cx.original(plan);
        let mut footprint = match node.get::<Scan>() {
            Some(scan) => scan_footprint(&scan)?,
            None => footprint_of(cx, node.inputs())?,
        };
        let size = |exprs: &mut dyn Iterator<Item = &Expr>| exprs.map(Expr::size).sum::<usize>();
        footprint.operators += 1;
        footprint.expression_size += node
            .get::<Filter>()
            .map_or(0, |filter| size(&mut filter.predicate.iter()))
            + node
                .get::<Join>()
                .map_or(0, |join| size(&mut join.on.iter()))
            + node.get::<Project>().map_or(0, |project| {
                size(&mut project.items.iter().map(|(_, expr)| expr))
            })
            + node.get::<Aggregate>().map_or(0, |aggregate| {
                size(&mut aggregate.calls.iter().flat_map(|(_, call)| call.exprs()))
            });
        let fits = footprint.tables <= MAX_TABLES
            && footprint.operators <= MAX_OPERATORS
            && footprint.expression_size <= MAX_EXPRESSION_SIZE
            && cx.ask(plan, OutputColumns).len() <= MAX_COLUMNS;
        fits.then_some(footprint)
    }
}

fn scan_footprint(scan: &Scan) -> Option<Footprint> {
    let source = source_of::<SqliteSource>(&scan.table)?;
    let definition = source.definition(scan.table.name()).ok()?;
    Some(Footprint {
        file: source.file.clone(),
        stored: StoredColumns::of(scan),
        tables: definition.joined_tables.min(MAX_TABLES),
        operators: 0,
        expression_size: 0,
    })
}

fn footprint_of(cx: &Cx, inputs: &[Plan]) -> Option<Footprint> {
    let (first, rest) = inputs.split_first()?;
    rest.iter()
        .try_fold(cx.ask(*first, InSqlite)?, |mut all, input| {
            let next = cx
                .ask(*input, InSqlite)
                .filter(|next| next.file == all.file)?;
            all.stored.extend(next.stored);
            all.tables += next.tables;
            all.operators += next.operators;
            all.expression_size += next.expression_size;
            Some(all)
        })
}

/// The inputs of an operator that might run in SQLite.
struct Inputs {
    file: SqliteFile,
    stored: StoredColumns,
    /// An outer query's columns are not among them.
    outputs: ColumnSet,
    rows: f64,
}

impl Inputs {
    fn of(cx: &Cx, inputs: &[Plan]) -> Option<Self> {
        let Footprint {
            file,
            stored,
            tables,
            ..
        } = footprint_of(cx, inputs)?;
        let outputs: Vec<_> = inputs
            .iter()
            .map(|input| cx.ask(*input, OutputColumns))
            .collect();
        (tables <= MAX_TABLES).then(|| Self {
            file,
            stored,
            outputs: ColumnSet::union_of(&outputs),
            rows: inputs.iter().map(|input| cx.ask(*input, RowCount)).sum(),
        })
    }

    /// The input of a filter, whose rows are those that pass what can be tested in any case.
    fn filtered(cx: &Cx, input: Plan, predicate: &Conjuncts) -> Option<Self> {
        let mut inputs = Self::of(cx, &[input])?;
        let rows = std::mem::take(&mut inputs.rows);
        let certain = predicate.filter(|condition| inputs.can_test(condition));
        inputs.rows = rows * cx.ask(input, Selectivity(certain));
        Some(inputs)
    }

    fn can_read(&self, columns: &ColumnSet) -> bool {
        columns.is_subset(&self.outputs) && self.stored.are_regular(columns, self.rows)
    }

    fn can_test(&self, condition: &Expr) -> bool {
        condition.columns().is_subset(&self.outputs)
            && sqlite::can_test(condition)
            && self.stored.can_test(condition, self.rows)
    }

    fn file_to_test(self, conditions: &Conjuncts) -> Option<SqliteFile> {
        let can = conditions.iter().all(|condition| self.can_test(condition));
        can.then_some(self.file)
    }
}

fn file_of(_: &Cx, table: &Table) -> Option<SqliteFile> {
    Some(source_of::<SqliteSource>(table)?.file.clone())
}

fn whole_table(cx: &Cx, found: &Plan) -> Option<Plan> {
    Some(cx.add(Scan::clone(&*cx.get::<Scan>(*found)?), []))
}

fn keyed_scan(cx: &Cx, table: &Plan, file: &SqliteFile) -> Option<Plan> {
    let scan = cx.get::<Scan>(*table)?;
    let (table, columns) = (scan.table.clone(), scan.columns.clone());
    Some(cx.add(SqliteKeyedScan::new(table, columns, file.clone()), []))
}

fn file_below(cx: &Cx, input: &Plan) -> Option<SqliteFile> {
    Some(cx.ask(*input, InSqlite)?.file)
}

fn can_filter(cx: &Cx, predicate: &Conjuncts, input: &Plan) -> Option<SqliteFile> {
    Inputs::filtered(cx, *input, predicate)?.file_to_test(predicate)
}

fn can_join(cx: &Cx, on: &Conjuncts, left: &Plan, right: &Plan) -> Option<SqliteFile> {
    Inputs::of(cx, &[*left, *right])?.file_to_test(on)
}

fn split_for_sqlite(
    cx: &Cx,
    predicate: &Conjuncts,
    input: &Plan,
) -> Option<(Conjuncts, Conjuncts)> {
    let input = Inputs::filtered(cx, *input, predicate)?;
    let (pushed, kept) = predicate.partition(|condition| input.can_test(condition));
    (!pushed.is_empty() && !kept.is_empty()).then_some((pushed, kept))
}

fn can_project(cx: &Cx, items: &Projection, input: &Plan) -> Option<SqliteFile> {
    let input = Inputs::of(cx, &[*input])?;
    let can_select = |(id, expr): &(_, Expr)| {
        let is_kept = expr.as_column() == Some(*id) && input.outputs.contains(*id);
        // A decimal is read back at its column's scale, so that must be the scale that it came with.
        let keeps_type = expr.data_type().base() != DataType::DECIMAL
            || expr.data_type() == rules::columns(cx).data_type(*id);
        is_kept || (keeps_type && sqlite::can_select(expr) && input.can_read(expr.columns()))
    };
    items.iter().all(can_select).then_some(input.file)
}

fn can_aggregate(cx: &Cx, aggregate: &Aggregate, input: &Plan) -> Option<SqliteFile> {
    let input = Inputs::of(cx, &[*input])?;
    let mut calls = aggregate.calls.iter().map(|(_, call)| call);
    let can = calls.clone().all(sqlite::can_aggregate)
        && input.can_read(&aggregate.keys.union(&aggregate.calls.columns()))
        && calls.all(|call| input.stored.cannot_overflow(call, input.rows));
    can.then_some(input.file)
}

fn can_sort(cx: &Cx, order: &SortOrder, input: &Plan) -> Option<SqliteFile> {
    // The search also asks for orders below a filter that leaves one row. They are worth no scan.
    let input = Inputs {
        rows: 0.0,
        ..Inputs::of(cx, &[*input])?
    };
    input.can_read(&order.columns()).then_some(input.file)
}

fn can_limit(cx: &Cx, order: &SortOrder, input: &Plan) -> Option<SqliteFile> {
    let input = Inputs::of(cx, &[*input])?;
    input.can_read(&order.columns()).then_some(input.file)
}
