//! Finds the subplans that occur more than once in a query, whatever their columns are called.
//!
//! The planner's own search for those cannot look into opaque nodes, nor from one scalar subquery
//! into another. DataFusion has already moved each reader's filters into its copy, so copies that
//! are still equal would do the same work. It has also dropped the columns that a reader does not
//! need, so the widest copy is the one that runs.

mod outline;

use datafusion::logical_expr::LogicalPlan;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kept::Kept;
use crate::nodes::{Nodes, Roots, address, is_sealed};
use outline::{Outline, condenses};

/// Classes of equal subplans.
#[derive(Default)]
pub(crate) struct Repeats<'a> {
    members: FxHashMap<usize, Repeat>,
    bodies: FxHashMap<u64, &'a LogicalPlan>,
}

/// One of several equal subplans.
pub(crate) struct Repeat {
    pub(crate) class: u64,
    /// Where each of its columns is in the body of the class.
    pub(crate) positions: Vec<usize>,
    /// If not, it only joins, and may give more rows than are worth keeping.
    pub(crate) condenses: bool,
}

impl<'a> Repeats<'a> {
    pub(crate) fn class_of(&self, node: &LogicalPlan) -> Option<&Repeat> {
        self.members.get(&address(node))
    }

    /// The copy that runs.
    pub(crate) fn body(&self, class: u64) -> &'a LogicalPlan {
        self.bodies[&class]
    }
}

/// `with_joins` also looks for the joins below aggregates.
pub(crate) fn find<'a>(
    roots: &'a Roots,
    nodes: &Nodes<'a>,
    kept: &Kept,
    with_joins: bool,
) -> Repeats<'a> {
    if nodes.iter().filter(|node| condenses(node)).count() < 2 {
        return Repeats::default();
    }
    let outlines = outline::of_all(nodes);
    let joins = nodes.iter().filter(|_| with_joins).filter_map(grouped_join);
    let joins = FxHashSet::from_iter(joins.map(address));
    // Any other join stays open to ordering.
    let candidate = |node: &LogicalPlan| {
        let outline = outlines.get(&address(node))?;
        let is_whole = match outline.condenses {
            true => condenses(node) || matches!(node, LogicalPlan::SubqueryAlias(_)),
            false => joins.contains(&address(node)),
        };
        (is_whole && kept.size(node).is_some()).then_some(outline)
    };

    let mut widest = FxHashMap::<u64, (&LogicalPlan, &Outline)>::default();
    let mut counts = FxHashMap::<u64, usize>::default();
    walk(roots, candidate, |node, outline| {
        let best = widest.entry(outline.form).or_insert((node, outline));
        if outline.columns.len() > best.1.columns.len() {
            *best = (node, outline);
        }
        true
    });
    let mut members = FxHashMap::default();
    walk(roots, candidate, |node, outline| {
        let (body, all) = widest[&outline.form];
        let position = |column| all.columns.iter().position(|own| own == column);
        let Some(positions) = outline.columns.iter().map(position).collect() else {
            return true;
        };
        let repeat = Repeat {
            class: outline.form,
            positions,
            condenses: outline.condenses,
        };
        *counts.entry(repeat.class).or_default() += 1;
        members.insert(address(node), repeat);
        // What is inside the other copies does not run.
        std::ptr::eq(node, body)
    });
    members.retain(|_, repeat| counts[&repeat.class] > 1);
    let bodies = widest.into_iter().map(|(class, (body, _))| (class, body));
    let bodies = bodies.collect();
    Repeats { members, bodies }
}

/// The topmost join of an aggregate's input.
fn grouped_join(node: &LogicalPlan) -> Option<&LogicalPlan> {
    let LogicalPlan::Aggregate(aggregate) = node else {
        return None;
    };
    let mut below = &*aggregate.input;
    loop {
        below = match below {
            LogicalPlan::Projection(projection) => &projection.input,
            LogicalPlan::SubqueryAlias(alias) => &alias.input,
            LogicalPlan::Join(_) => return Some(below),
            _ => return None,
        };
    }
}

/// Visits the candidates from the top down. An alias and the plan below it count as one.
fn walk<'a, 'o>(
    roots: &'a Roots,
    candidate: impl Fn(&LogicalPlan) -> Option<&'o Outline>,
    mut visit: impl FnMut(&'a LogicalPlan, &'o Outline) -> bool,
) {
    let mut pending = Vec::from_iter(roots.iter().map(|root| (root, None)));
    while let Some((node, above)) = pending.pop() {
        let own = candidate(node).filter(|own| Some(own.form) != above);
        if own.is_none_or(|own| visit(node, own)) && !is_sealed(node) {
            let form = own.map(|own| own.form).or(above);
            pending.extend(node.inputs().into_iter().map(|input| (input, form)));
        }
    }
}
