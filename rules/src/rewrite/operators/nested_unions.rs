//! Finds the branches of unions that are nested deeply.
//!
//! The rules that merge two levels copy the branches found so far, so on their own they take
//! quadratic time and memory on a long chain.

use planner_runtime::{Cx, Node, Plan};
use rustc_hash::FxHashSet;

use super::vocabulary::{kept_items, plain};
use crate::algebra::{Aggregate, Project, Projection, Union};
use crate::properties::outputs;

/// Fewer levels are left to the rules that merge two.
const FEWEST_LEVELS: usize = 3;

/// The innermost branches of `union`, each with its columns, if there are many levels. If repeated
/// rows make no difference, a level may remove them.
pub(super) fn innermost_branches(
    cx: &Cx,
    union: &Node<Union>,
    keeps_repeats: &bool,
) -> Option<Vec<Plan>> {
    let is_nested = |&input: &Plan| union_below(cx, input, *keeps_repeats).is_some();
    union.inputs().iter().any(is_nested).then_some(())?;
    let own = kept_items(cx, &union.columns.to_set());
    let inputs = union.inputs().iter().rev();
    let mut pending: Vec<_> = inputs.map(|&input| (input, own.clone(), 1)).collect();
    let (mut branches, mut opened, mut levels) = (Vec::new(), FxHashSet::default(), 1);
    while let Some((plan, items, level)) = pending.pop() {
        levels = levels.max(level);
        // Opening a shared union for each use could double the branches at every level.
        match union_below(cx, plan, *keeps_repeats).filter(|(inner, _)| opened.insert(inner.plan()))
        {
            Some((inner, renamings)) => {
                let items = renamings.into_iter().fold(items, renamed);
                let inputs = inner.inputs().iter().rev();
                pending.extend(inputs.map(|&input| (input, items.clone(), level + 1)));
            }
            None => branches.push((plan, items)),
        }
    }
    let as_branch = |(plan, items): (Plan, Projection)| match outputs(cx, plan) {
        columns if items == own && columns == own.outputs() => plan,
        _ => cx.add(Project::new(items), [plan]),
    };
    (levels >= FEWEST_LEVELS).then(|| branches.into_iter().map(as_branch).collect())
}

/// The union whose rows `plan` passes on, and the projections on the way, from the top.
fn union_below(
    cx: &Cx,
    mut plan: Plan,
    keeps_repeats: bool,
) -> Option<(Node<'_, Union>, Vec<&Projection>)> {
    let mut renamings = Vec::new();
    loop {
        if let Some(union) = plain::<Union>(cx, plan) {
            return (union.all || !keeps_repeats).then_some((union, renamings));
        }
        let read = if let Some(project) = plain::<Project>(cx, plan) {
            let items = &project.fields().items;
            renamings.push(items);
            let is_bare = items.iter().all(|(_, expr)| expr.as_column().is_some());
            is_bare.then(|| items.columns())?
        } else {
            let distinct = plain::<Aggregate>(cx, plan).filter(|_| !keeps_repeats)?;
            (distinct.calls.is_empty() && !distinct.keys.is_empty())
                .then(|| distinct.keys.clone())?
        };
        plan = cx.original(plan).inputs()[0];
        read.is_subset(&outputs(cx, plan)).then_some(())?;
    }
}

fn renamed(items: Projection, below: &Projection) -> Projection {
    let source = &mut |column| below.definition(column).cloned();
    let items = items.iter();
    items
        .map(|(id, expr)| (*id, expr.substitute(source)))
        .collect()
}
