//! The table columns from which a column's values come.

use planner_runtime::{Cx, Metadata, Plan, Providers};

use super::outputs;
use crate::algebra::{
    Aggregate, Apply, Filter, GroupingSets, Join, Limit, MarkApply, MarkJoin, Project, Scan, SetOp,
    Window,
};
use crate::catalog::Table;
use crate::scalar::Expr;
use crate::{ColumnId, ColumnSet, List};

/// The table columns from which the values of this column come. There are none if it is made of
/// constants, or if nothing is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColumnOrigins(pub ColumnId);

impl Metadata for ColumnOrigins {
    type Answer = List<Origin>;

    fn fallback(&self, _: &Cx, _: Plan) -> List<Origin> {
        List::empty()
    }
}

/// A column of a table, as the source of a column of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Origin {
    /// The table.
    pub table: Table,
    /// The column's position in the table.
    pub position: usize,
    /// If false, each value is NULL or comes unchanged from one of the origins.
    pub derived: bool,
}

impl Origin {
    /// The column of `table` at `position`, unchanged.
    pub fn new(table: Table, position: usize) -> Self {
        Self {
            table,
            position,
            derived: false,
        }
    }
}

fn of(cx: &Cx, plan: Plan, column: ColumnId) -> List<Origin> {
    cx.ask(plan, ColumnOrigins(column))
}

fn merged(lists: impl IntoIterator<Item = List<Origin>>, derived: bool) -> List<Origin> {
    let mut all = Vec::new();
    for list in lists {
        for origin in &list {
            let origin = Origin {
                derived: derived || origin.derived,
                ..origin.clone()
            };
            if !all.contains(&origin) {
                all.push(origin);
            }
        }
    }
    all.into()
}

fn computed_from<'a>(
    cx: &Cx,
    input: Plan,
    exprs: impl IntoIterator<Item = &'a Expr>,
) -> List<Origin> {
    let read = ColumnSet::union_of(exprs.into_iter().map(Expr::columns));
    merged(read.iter().map(|column| of(cx, input, column)), true)
}

/// Makes class `T` answer as the input does that outputs the column.
fn pass_on<T: planner_runtime::Operator>(providers: &mut Providers) {
    providers.on::<ColumnOrigins, T>(|cx, node, ask| {
        let source = node
            .inputs()
            .iter()
            .find(|&&input| outputs(cx, input).contains(ask.0));
        source.map_or_else(List::empty, |&input| of(cx, input, ask.0))
    });
}

pub(super) fn register(providers: &mut Providers) {
    for register in [
        pass_on::<Filter>,
        pass_on::<Limit>,
        pass_on::<Join>,
        pass_on::<Apply>,
        pass_on::<MarkJoin>,
        pass_on::<MarkApply>,
    ] {
        register(providers);
    }
    providers
        .on::<ColumnOrigins, Scan>(|_, scan, ask| {
            let position = scan.columns.position_of(ask.0);
            position
                .map(|position| Origin::new(scan.table.clone(), position))
                .into_iter()
                .collect()
        })
        .on::<ColumnOrigins, Project>(|cx, project, ask| {
            let definition = project.items.definition(ask.0);
            match definition.and_then(Expr::as_column) {
                Some(column) => of(cx, project.input(0), column),
                None => computed_from(cx, project.input(0), definition),
            }
        })
        .on::<ColumnOrigins, Aggregate>(|cx, aggregate, ask| {
            match aggregate.calls.definition(ask.0) {
                Some(call) => computed_from(cx, aggregate.input(0), &call.args),
                None => of(cx, aggregate.input(0), ask.0),
            }
        })
        .on::<ColumnOrigins, GroupingSets>(|cx, grouping, ask| {
            match grouping.keys.iter().find(|key| key.output == ask.0) {
                Some(key) => of(cx, grouping.input(0), key.input),
                None => computed_from(
                    cx,
                    grouping.input(0),
                    grouping
                        .calls
                        .definition(ask.0)
                        .into_iter()
                        .flat_map(|call| &call.args),
                ),
            }
        })
        .on::<ColumnOrigins, Window>(|cx, window, ask| match window.calls.definition(ask.0) {
            Some(call) => computed_from(cx, window.input(0), &call.args),
            None => of(cx, window.input(0), ask.0),
        })
        .on::<ColumnOrigins, SetOp>(|cx, operation, ask| {
            let lists: Vec<_> = operation
                .inputs()
                .iter()
                .map(|&input| of(cx, input, ask.0))
                .collect();
            let has_other_values = lists.iter().any(|list| list.is_empty());
            merged(lists, has_other_values)
        });
}
