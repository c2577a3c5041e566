//! What the conventions of SQL databases share: the guards of their rules, and their costs.
//!
//! A source names one of its databases by a [`Remote`], which says what means the same there. Its rules
//! then call the [guards](crate::pushdown_guards), and its converter writes all below it as one statement with
//! [`ruleplan_sql::generate`].

mod footprint;
mod work;

use std::marker::PhantomData;

use planner_runtime::{Cx, Operator, Plan, Providers};
use ruleplan_sql::generate::StandardForm;
use rules::algebra::{Aggregate, OutputColumns, Projection, SortOrder};
use rules::catalog::Table;
use rules::estimate::{RowCount, Selectivity};
use rules::scalar::{AggregateCall, Conjuncts, DataType, Expr};
use rules::{ColumnId, ColumnSet};

use footprint::Footprint;
pub use work::{register_work, sort_steps, work_inside};

/// One database that runs statements. Each answer says whether something means the same there.
pub trait Remote: Clone + PartialEq + 'static {
    /// The database that holds a table, if it is of this kind.
    fn of(table: &Table) -> Option<Self>;

    /// How many tables a statement joins to read this one, which may be a view.
    fn joined_tables(_table: &Table) -> usize {
        1
    }

    /// Whether it can group and sort by a column.
    fn can_compare(&self, column: &Expr, input: &Input) -> bool;

    /// Whether it can test a condition, whatever is tested beside it or afterwards.
    fn can_test(&self, condition: &Expr, input: &Input) -> bool;

    /// Whether it can test these conditions, if they are all that an operator has.
    fn can_test_all(&self, conditions: &Conjuncts, input: &Input) -> bool {
        conditions
            .iter()
            .all(|condition| self.can_test(condition, input))
    }

    /// Whether it can compute a column, which is read back as `data_type`.
    fn can_select(&self, expr: &Expr, data_type: DataType, input: &Input) -> bool;

    /// Whether it can compute an aggregate.
    fn can_aggregate(&self, call: &AggregateCall, input: &Input) -> bool;
}

/// The inputs of an operator that might run in a database.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// The columns that they output. An outer query's are not among them.
    pub outputs: ColumnSet,
    /// The columns that their scans read.
    pub stored: Vec<StoredColumn>,
    /// The rows that the operator has to look at.
    pub rows: f64,
}

/// A column of a table, under the id that a scan gives it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoredColumn {
    /// The id.
    pub id: ColumnId,
    /// The table.
    pub table: Table,
    /// Its position there.
    pub position: usize,
}

/// The bodies of the functions that [`pushdown_guards`](crate::pushdown_guards) defines.
#[doc(hidden)]
pub struct Pushdown<R>(PhantomData<R>);

impl<R: Remote> Pushdown<R> {
    pub fn holding(_: &Cx, table: &Table) -> Option<R> {
        R::of(table)
    }

    pub fn below(cx: &Cx, input: &Plan) -> Option<R> {
        Some(Footprint::of(cx, &[*input])?.remote)
    }

    pub fn can_filter(cx: &Cx, predicate: &Conjuncts, input: &Plan) -> Option<R> {
        let (remote, input) = Self::filtered(cx, *input, predicate)?;
        remote.can_test_all(predicate, &input).then_some(remote)
    }

    /// The conditions that the database can test and the others, if there are some of each.
    pub fn split(cx: &Cx, predicate: &Conjuncts, input: &Plan) -> Option<(Conjuncts, Conjuncts)> {
        let (remote, input) = Self::filtered(cx, *input, predicate)?;
        let (pushed, kept) = predicate.partition(|condition| remote.can_test(condition, &input));
        (!pushed.is_empty() && !kept.is_empty()).then_some((pushed, kept))
    }

    pub fn can_join(cx: &Cx, on: &Conjuncts, left: &Plan, right: &Plan) -> Option<R> {
        let (remote, input) = Self::input(cx, &[*left, *right])?;
        remote.can_test_all(on, &input).then_some(remote)
    }

    pub fn can_project(cx: &Cx, items: &Projection, input: &Plan) -> Option<R> {
        let (remote, input) = Self::input(cx, &[*input])?;
        let can_select = |(id, expr): &(ColumnId, Expr)| {
            let is_kept = expr.as_column() == Some(*id) && input.outputs.contains(*id);
            is_kept || remote.can_select(expr, rules::columns(cx).data_type(*id), &input)
        };
        items.iter().all(can_select).then_some(remote)
    }

    pub fn can_aggregate(cx: &Cx, aggregate: &Aggregate, input: &Plan) -> Option<R> {
        let (remote, input) = Self::input(cx, &[*input])?;
        let mut calls = aggregate.calls.iter();
        let can = calls.all(|(_, call)| remote.can_aggregate(call, &input))
            && Self::can_compare(cx, &remote, &aggregate.keys, &input);
        can.then_some(remote)
    }

    /// The search also asks for orders that it will not use, so they count as no rows.
    pub fn can_sort(cx: &Cx, order: &SortOrder, input: &Plan) -> Option<R> {
        let (remote, mut input) = Self::input(cx, &[*input])?;
        input.rows = 0.0;
        Self::can_compare(cx, &remote, &order.columns(), &input).then_some(remote)
    }

    pub fn can_limit(cx: &Cx, order: &SortOrder, input: &Plan) -> Option<R> {
        let (remote, input) = Self::input(cx, &[*input])?;
        Self::can_compare(cx, &remote, &order.columns(), &input).then_some(remote)
    }

    fn can_compare(cx: &Cx, remote: &R, columns: &ColumnSet, input: &Input) -> bool {
        let can = |id| remote.can_compare(&rules::columns(cx).expr(id), input);
        columns.is_subset(&input.outputs) && columns.iter().all(can)
    }

    fn input(cx: &Cx, inputs: &[Plan]) -> Option<(R, Input)> {
        let Footprint { remote, stored, .. } = Footprint::of(cx, inputs)?;
        let outputs: Vec<_> = inputs
            .iter()
            .map(|input| cx.ask(*input, OutputColumns))
            .collect();
        let input = Input {
            outputs: ColumnSet::union_of(&outputs),
            stored,
            rows: inputs.iter().map(|input| cx.ask(*input, RowCount)).sum(),
        };
        Some((remote, input))
    }

    /// The input of a filter, whose rows are those that pass what can be tested in any case.
    fn filtered(cx: &Cx, plan: Plan, predicate: &Conjuncts) -> Option<(R, Input)> {
        let (remote, mut input) = Self::input(cx, &[plan])?;
        let rows = std::mem::take(&mut input.rows);
        let certain = predicate.filter(|condition| remote.can_test(condition, &input));
        input.rows = rows * cx.ask(plan, Selectivity(certain));
        Some((remote, input))
    }
}

/// Defines the guards for the rules of one kind of [`Remote`](crate::pushdown::Remote). Call it in a
/// module of its own. Each guard gives the database, if the operator's inputs are all in one, the
/// statement is not too large, and the operator means the same there.
///
/// | Guard | For |
/// | --- | --- |
/// | `holding(table)` | A scan |
/// | `below(input)` | The converter |
/// | `can_filter(predicate, input)` | A filter |
/// | `split(predicate, input)` | A part of one: it gives the conditions to push, and the others |
/// | `can_join(on, left, right)` | A join |
/// | `can_project(items, input)` | A projection |
/// | `can_aggregate(aggregate, input)` | An aggregate |
/// | `can_sort(order, input)`, `can_limit(order, input)` | A sort, a limit |
#[macro_export]
macro_rules! pushdown_guards {
    ($remote:ty) => {
        use ::planner_runtime::{Cx, Plan};
        use ::rules::algebra::{Aggregate, Projection, SortOrder};
        use ::rules::{catalog::Table, scalar::Conjuncts};
        $crate::pushdown_guards! {
            $remote;
            holding(table: Table) -> $remote;
            below(input: Plan) -> $remote;
            can_filter(predicate: Conjuncts, input: Plan) -> $remote;
            split(predicate: Conjuncts, input: Plan) -> (Conjuncts, Conjuncts);
            can_join(on: Conjuncts, left: Plan, right: Plan) -> $remote;
            can_project(items: Projection, input: Plan) -> $remote;
            can_aggregate(aggregate: Aggregate, input: Plan) -> $remote;
            can_sort(order: SortOrder, input: Plan) -> $remote;
            can_limit(order: SortOrder, input: Plan) -> $remote;
        }
    };
    ($remote:ty; $($name:ident($($arg:ident: $own:ty),*) -> $result:ty;)*) => {$(
        #[allow(dead_code, reason = "a convention need not have every operator")]
        pub(super) fn $name(cx: &Cx, $($arg: &$own),*) -> Option<$result> {
            $crate::pushdown::Pushdown::<$remote>::$name(cx, $($arg),*)
        }
    )*};
}

/// Lets plans with the operator `T` be written as SQL. It must output the rows of its only input, as a
/// sort and a converter do.
pub fn register_pass_through<T: Operator>(providers: &mut Providers) {
    providers.on::<StandardForm, T>(|_, node, _| Some(node.input(0)));
}
