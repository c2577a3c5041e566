//! What operators need of their inputs when only some of their columns are read.

use planner_runtime::{Cx, Metadata, Node, Operator, Plan, Providers, Scope};

use super::{
    Aggregate, Apply, Filter, FreeColumns, GroupingSets, Join, Limit, MarkApply, MarkJoin,
    OutputColumns, Project, ReadColumns, Scan, Union, Values, Window,
};
use crate::{ColumnId, ColumnSet, List};

/// The operator, over the same inputs, without what only serves columns other than these. That may
/// be its first input alone. Without a provider it is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Narrowed(pub ColumnSet);

impl Metadata for Narrowed {
    type Answer = Plan;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, plan: Plan) -> Plan {
        plan
    }
}

/// The columns that an operator needs of its inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputNeeds {
    /// Each input keeps the columns that it has.
    Unchanged,
    /// Each input needs those of these that it has. Any others do no harm.
    AtLeast(ColumnSet),
    /// Each input must output these and no others.
    Exactly(ColumnSet),
}

/// What the operator needs of its inputs when these of its columns are read. Without a provider it
/// is [`InputNeeds::Unchanged`], and no column is pruned through the operator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NeededColumns(pub ColumnSet);

impl Metadata for NeededColumns {
    type Answer = InputNeeds;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> InputNeeds {
        InputNeeds::Unchanged
    }
}

pub(super) fn register(providers: &mut Providers) {
    narrow::<Scan>(providers, narrow_scan);
    narrow::<Values>(providers, narrow_values);
    narrow::<Project>(providers, narrow_project);
    narrow::<Union>(providers, |_, union, read| {
        if !union.all || union.columns.len() == read.len() {
            return union.plan();
        }
        let columns = union.columns.iter().copied();
        let columns = columns.filter(|&id| read.contains(id)).collect();
        union.rebuild(union.inputs().iter().copied(), |own| own.columns = columns)
    });
    narrow::<MarkJoin>(providers, |_, join, read| if_read(join, join.mark, read));
    narrow::<MarkApply>(providers, |_, join, read| if_read(join, join.mark, read));
    narrow::<Aggregate>(providers, |_, node, read| {
        with_read(node, &node.calls, read, |own, calls| own.calls = calls)
    });
    narrow::<GroupingSets>(providers, |_, node, read| {
        with_read(node, &node.calls, read, |own, calls| own.calls = calls)
    });
    narrow::<Window>(providers, |_, node, read| {
        match read.is_disjoint(&node.calls.outputs()) {
            true => node.input(0),
            false => with_read(node, &node.calls, read, |own, calls| own.calls = calls),
        }
    });

    need::<Join>(providers, |_, join, read| {
        InputNeeds::AtLeast(read.union(join.on.columns()))
    });
    need::<Union>(providers, |_, union, _| {
        InputNeeds::Exactly(union.columns.to_set())
    });
    need::<Filter>(providers, passing);
    need::<Limit>(providers, passing);
    need::<Window>(providers, passing);
    need::<MarkJoin>(providers, passing);
    need::<Apply>(providers, correlating);
    need::<MarkApply>(providers, correlating);
    need::<Project>(providers, naming);
    need::<Aggregate>(providers, naming);
    need::<GroupingSets>(providers, naming);
}

type Answer<T, A> = fn(&Cx, Node<'_, T>, &ColumnSet) -> A;

/// A subclass may mean something else, so it inherits neither answer.
fn narrow<T: Operator>(providers: &mut Providers, answer: Answer<T, Plan>) {
    providers.on::<Narrowed, T>(move |cx, node, ask| match node.class() == T::class() {
        true => answer(cx, node, &ask.0),
        false => ask.delegate(),
    });
}

fn need<T: Operator>(providers: &mut Providers, answer: Answer<T, InputNeeds>) {
    providers.on::<NeededColumns, T>(move |cx, node, ask| match node.class() == T::class() {
        true => answer(cx, node, &ask.0),
        false => ask.delegate(),
    });
}

/// For an operator that passes the columns of its inputs on.
fn passing<T: Operator>(cx: &Cx, node: Node<'_, T>, read: &ColumnSet) -> InputNeeds {
    InputNeeds::AtLeast(cx.ask(node.plan(), ReadColumns).union(read))
}

/// For one whose right input also reads columns of the left.
fn correlating<T: Operator>(cx: &Cx, node: Node<'_, T>, read: &ColumnSet) -> InputNeeds {
    passing(cx, node, &read.union(&cx.ask(node.input(1), FreeColumns)))
}

/// For one that names all that it outputs.
fn naming<T: Operator>(cx: &Cx, node: Node<'_, T>, _: &ColumnSet) -> InputNeeds {
    InputNeeds::AtLeast(cx.ask(node.plan(), ReadColumns))
}

fn if_read<T: Operator>(node: Node<'_, T>, added: ColumnId, read: &ColumnSet) -> Plan {
    match read.contains(added) {
        true => node.plan(),
        false => node.input(0),
    }
}

/// `node` with those of its `items` that define a column that is read.
fn with_read<T: Operator, Item: Clone + std::hash::Hash>(
    node: Node<'_, T>,
    items: &List<(ColumnId, Item)>,
    read: &ColumnSet,
    set: fn(&mut T, List<(ColumnId, Item)>),
) -> Plan {
    let is_read = |(id, _): &&(ColumnId, Item)| read.contains(*id);
    if items.iter().all(|item| is_read(&item)) {
        return node.plan();
    }
    let items = items.iter().filter(is_read).cloned().collect();
    node.rebuild([node.input(0)], |own| set(own, items))
}

fn narrow_project(cx: &Cx, project: Node<'_, Project>, read: &ColumnSet) -> Plan {
    let mut items = project.items.iter().filter(|(id, _)| read.contains(*id));
    let only_passes = items.all(|(id, expr)| expr.as_column() == Some(*id))
        && read.is_subset(&cx.ask(project.input(0), OutputColumns));
    match only_passes {
        true => project.input(0),
        false => with_read(project, &project.items, read, |own, items| {
            own.items = items;
        }),
    }
}

fn narrow_scan(_: &Cx, scan: Node<'_, Scan>, read: &ColumnSet) -> Plan {
    if scan.columns.len() == read.len() {
        return scan.plan();
    }
    let columns = scan.columns.iter().copied();
    let columns = columns.filter(|column| read.contains(column.id)).collect();
    scan.rebuild([], |scan| scan.columns = columns)
}

fn narrow_values(_: &Cx, values: Node<'_, Values>, read: &ColumnSet) -> Plan {
    let positions: Vec<usize> = (0..values.columns.len())
        .filter(|&at| read.contains(values.columns[at]))
        .collect();
    if positions.len() == values.columns.len() {
        return values.plan();
    }
    values.rebuild([], |values| {
        values.columns = positions.iter().map(|&at| values.columns[at]).collect();
        values.rows = values
            .rows
            .iter()
            .map(|row| positions.iter().map(|&at| row[at].clone()).collect())
            .collect();
    })
}
