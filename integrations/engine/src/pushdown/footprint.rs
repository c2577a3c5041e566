//! Whether a plan fits one statement of one database.

use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use planner_runtime::{Cx, Metadata, Plan};
use rules::algebra::{Aggregate, Filter, Join, OutputColumns, Project, Scan};
use rules::scalar::Expr;

use super::{Remote, StoredColumn};

// With room to spare under the limits of SQLite and PostgreSQL on joins, columns, nesting and parameters.
const MAX_TABLES: usize = 32;
const MAX_COLUMNS: usize = 900;
const MAX_OPERATORS: usize = 200;
const MAX_EXPRESSION_SIZE: usize = 24_000;

/// What a plan would be as a statement.
#[derive(Clone)]
pub(super) struct Footprint<R> {
    pub remote: R,
    pub stored: Vec<StoredColumn>,
    tables: usize,
    operators: usize,
    expression_size: usize,
}

impl<R: Remote> Footprint<R> {
    /// That of some plans together, if all their tables are in one database and they are not too large.
    pub fn of(cx: &Cx, plans: &[Plan]) -> Option<Self> {
        let (first, rest) = plans.split_first()?;
        let ask = |plan: &Plan| cx.ask(*plan, Inside::<R>(PhantomData));
        let all = rest.iter().try_fold(ask(first)?, |mut all, plan| {
            let next = ask(plan).filter(|next| next.remote == all.remote)?;
            all.stored.extend(next.stored);
            all.tables += next.tables;
            all.operators += next.operators;
            all.expression_size += next.expression_size;
            Some(all)
        });
        all.filter(|all| all.tables <= MAX_TABLES)
    }

    fn of_scan(scan: &Scan) -> Option<Self> {
        let stored = scan.columns.iter().map(|column| StoredColumn {
            id: column.id,
            table: scan.table.clone(),
            position: column.position,
        });
        Some(Self {
            remote: R::of(&scan.table)?,
            stored: stored.collect(),
            tables: R::joined_tables(&scan.table).min(MAX_TABLES),
            operators: 0,
            expression_size: 0,
        })
    }
}

#[derive(Clone, PartialEq)]
struct Inside<R>(PhantomData<R>);

impl<R: Remote> Eq for Inside<R> {}

impl<R: Remote> Hash for Inside<R> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        TypeId::of::<R>().hash(state);
    }
}

impl<R: Remote> Metadata for Inside<R> {
    type Answer = Option<Footprint<R>>;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Self::Answer {
        let node = cx.original(plan);
        let mut footprint = match node.get::<Scan>() {
            Some(scan) => Footprint::of_scan(&scan)?,
            None => Footprint::of(cx, node.inputs())?,
        };
        let size = |exprs: &mut dyn Iterator<Item = &Expr>| {
            exprs.map(Expr::size).fold(0, usize::saturating_add)
        };
        let own = if let Some(filter) = node.get::<Filter>() {
            size(&mut filter.predicate.iter())
        } else if let Some(join) = node.get::<Join>() {
            size(&mut join.on.iter())
        } else if let Some(project) = node.get::<Project>() {
            size(&mut project.items.iter().map(|(_, expr)| expr))
        } else if let Some(aggregate) = node.get::<Aggregate>() {
            size(&mut aggregate.calls.iter().flat_map(|(_, call)| call.exprs()))
        } else {
            0
        };
        footprint.operators += 1;
        footprint.expression_size = footprint.expression_size.saturating_add(own);
        let fits = footprint.operators <= MAX_OPERATORS
            && footprint.expression_size <= MAX_EXPRESSION_SIZE
            && cx.ask(plan, OutputColumns).len() <= MAX_COLUMNS;
        fits.then_some(footprint)
    }
}
