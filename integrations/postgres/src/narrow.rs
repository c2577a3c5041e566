//! Drops the columns that only the server reads, such as those of its filters, before they are sent.
//!
//! Plans carry such columns along, as that costs nothing in one process. Which are read is known only of a
//! whole plan, so this is a pass after the search.

use std::collections::{HashMap, HashSet};

use planner_runtime::{AnyNode, Cx, Plan};
use rules::ColumnSet;
use rules::algebra::{Collation, FreeColumns, OutputColumns, ReadColumns};

use crate::convention::{FromPostgres, PostgresLookupJoin, PostgresProject, PostgresSort};
use crate::server::Server;

/// The position of the operator's input that runs on a server, if one does.
fn remote_input(node: AnyNode<'_>) -> Option<(usize, Server)> {
    let converted = node
        .get::<FromPostgres>()
        .map(|own| (0, own.server.clone()));
    converted.or_else(|| Some((1, node.get::<PostgresLookupJoin>()?.server.clone())))
}

/// One set serves the whole plan, so that a shared subplan stays the same for all its readers.
fn read_here(cx: &Cx, root: Plan) -> ColumnSet {
    let (mut read, mut pending, mut seen) =
        (cx.ask(root, OutputColumns), vec![root], HashSet::new());
    while let Some(plan) = pending.pop() {
        let node = cx.original(plan);
        if !seen.insert(plan.bare()) {
            continue;
        }
        if node.get::<FromPostgres>().is_none() {
            read.union_with(&cx.ask(plan, ReadColumns));
        }
        let remote = remote_input(node).map(|own| own.0);
        for (position, &input) in node.inputs().iter().enumerate() {
            match remote == Some(position) {
                true => read.union_with(&cx.ask(input, FreeColumns)),
                false => pending.push(input),
            }
        }
    }
    read
}

pub(crate) fn narrow_statements(cx: &Cx, root: Plan) -> Plan {
    let nodes = cx.post_order(root);
    if !nodes.iter().any(|node| remote_input(*node).is_some()) {
        return root;
    }
    let (read, mut done) = (read_here(cx, root), HashMap::new());
    let new = |done: &HashMap<Plan, Plan>, old: Plan| {
        done.get(&old.bare())
            .map_or(old, |new| new.requiring(old.request()))
    };
    for node in nodes {
        let mut inputs: Vec<_> = node
            .inputs()
            .iter()
            .map(|input| new(&done, *input))
            .collect();
        if let Some((position, server)) = remote_input(node) {
            inputs[position] = narrowed(cx, inputs[position], &server, &read);
        }
        if inputs != node.inputs() {
            done.insert(node.plan().bare(), node.with_inputs(inputs));
        }
    }
    new(&done, root)
}

fn narrowed(cx: &Cx, plan: Plan, server: &Server, read: &ColumnSet) -> Plan {
    let (rows, order) = match cx.get::<PostgresSort>(plan) {
        Some(sort) => (sort.input(0), sort.order.clone()),
        None => (
            plan,
            plan.request()
                .get::<Collation>(cx)
                .cloned()
                .unwrap_or_default(),
        ),
    };
    let outputs = cx.ask(rows, OutputColumns);
    let kept = outputs.intersection(&read.union(&order.columns()));
    if kept.len() == outputs.len() {
        return plan;
    }
    let items = kept.iter().map(|id| rules::columns(cx).kept(id)).collect();
    let mut narrowed = cx.add(PostgresProject::new(items, server.clone()), [rows]);
    if !order.is_empty() {
        narrowed = cx.add(PostgresSort::new(order, server.clone()), [narrowed]);
    }
    narrowed.requiring(plan.request())
}
