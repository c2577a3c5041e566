//! What can run in SQLite.

use planner_runtime::{Cx, Delivers, Metadata, Plan, Providers, Traits};
use ruleplan_sql::__private::sqlite;
use rules::ColumnSet;
use rules::algebra::{
    Aggregate, Collation, Filter, Join, OutputColumns, Project, Projection, Scan, SortOrder,
};
use rules::catalog::Table;
use rules::scalar::{Conjuncts, DataType, Expr};

use super::SqliteSource;
use super::file::SqliteFile;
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
    /// The columns that SQLite may pass on, but not look at.
    irregular: ColumnSet,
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
    let is_regular = &source.definition(scan.table.name()).ok()?.is_regular;
    let irregular = scan
        .columns
        .iter()
        .filter(|column| !is_regular[column.position]);
    Some(Footprint {
        file: source.file.clone(),
        irregular: irregular.map(|column| column.id).collect(),
        tables: 1,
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
            all.irregular.union_with(&next.irregular);
            all.tables += next.tables;
            all.operators += next.operators;
            all.expression_size += next.expression_size;
            Some(all)
        })
}

/// The inputs' file, and the columns that an operator over them may look at there. An outer
/// query's are not among them.
fn readable(cx: &Cx, inputs: &[Plan]) -> Option<(SqliteFile, ColumnSet)> {
    let footprint = footprint_of(cx, inputs)?;
    let outputs: Vec<_> = inputs
        .iter()
        .map(|input| cx.ask(*input, OutputColumns))
        .collect();
    Some((
        footprint.file,
        ColumnSet::union_of(&outputs).difference(&footprint.irregular),
    ))
}

fn can_test(condition: &Expr, columns: &ColumnSet) -> bool {
    condition.columns().is_subset(columns) && sqlite::can_test(condition)
}

fn file_of(_: &Cx, table: &Table) -> Option<SqliteFile> {
    Some(source_of::<SqliteSource>(table)?.file.clone())
}

fn file_below(cx: &Cx, input: &Plan) -> Option<SqliteFile> {
    Some(cx.ask(*input, InSqlite)?.file)
}

fn can_filter(cx: &Cx, predicate: &Conjuncts, input: &Plan) -> Option<SqliteFile> {
    can_test_all(cx, predicate, &[*input])
}

fn can_join(cx: &Cx, on: &Conjuncts, left: &Plan, right: &Plan) -> Option<SqliteFile> {
    can_test_all(cx, on, &[*left, *right])
}

fn can_test_all(cx: &Cx, conditions: &Conjuncts, inputs: &[Plan]) -> Option<SqliteFile> {
    let (file, columns) = readable(cx, inputs)?;
    conditions
        .iter()
        .all(|condition| can_test(condition, &columns))
        .then_some(file)
}

fn split_for_sqlite(
    cx: &Cx,
    predicate: &Conjuncts,
    input: &Plan,
) -> Option<(Conjuncts, Conjuncts)> {
    let (_, columns) = readable(cx, &[*input])?;
    let (pushed, kept) = predicate.partition(|condition| can_test(condition, &columns));
    (!pushed.is_empty() && !kept.is_empty()).then_some((pushed, kept))
}

fn can_project(cx: &Cx, items: &Projection, input: &Plan) -> Option<SqliteFile> {
    let (file, columns) = readable(cx, &[*input])?;
    let outputs = cx.ask(*input, OutputColumns);
    let can_select = |(id, expr): &(_, Expr)| {
        let is_kept = expr.as_column() == Some(*id) && outputs.contains(*id);
        // A decimal is read back at its column's scale, so that must be the scale that it came with.
        let keeps_type = expr.data_type().base() != DataType::DECIMAL
            || expr.data_type() == rules::columns(cx).data_type(*id);
        is_kept || (keeps_type && expr.columns().is_subset(&columns) && sqlite::can_select(expr))
    };
    items.iter().all(can_select).then_some(file)
}

fn can_aggregate(cx: &Cx, aggregate: &Aggregate, input: &Plan) -> Option<SqliteFile> {
    let (file, columns) = readable(cx, &[*input])?;
    let can = aggregate
        .keys
        .union(&aggregate.calls.columns())
        .is_subset(&columns)
        && aggregate
            .calls
            .iter()
            .all(|(_, call)| sqlite::can_aggregate(call));
    can.then_some(file)
}

fn can_sort(cx: &Cx, order: &SortOrder, input: &Plan) -> Option<SqliteFile> {
    let (file, columns) = readable(cx, &[*input])?;
    order.columns().is_subset(&columns).then_some(file)
}
