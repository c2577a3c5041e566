//! Checks that the result of a rule can stand where its match stood.

use planner_runtime::{Cx, Mismatch, Plan, Providers};

use super::outputs;
use crate::algebra::Project;
use crate::columns;
use crate::print::names;

pub(super) fn register(providers: &mut Providers) {
    providers.on_any::<Mismatch>(|cx, node, ask| {
        let (before, after) = (node.plan(), ask.0);
        other_columns(cx, before, after).or_else(|| other_type(cx, after))
    });
}

fn other_columns(cx: &Cx, before: Plan, after: Plan) -> Option<String> {
    let (before, after) = (outputs(cx, before), outputs(cx, after));
    (before != after).then(|| match before.difference(&after) {
        lost if lost.is_empty() => format!(
            "its result also outputs {}",
            names(cx, &after.difference(&before))
        ),
        lost => format!("its result does not output {}", names(cx, &lost)),
    })
}

fn other_type(cx: &Cx, plan: Plan) -> Option<String> {
    let items = &cx.get::<Project>(plan)?.fields().items;
    let mut computed = items
        .iter()
        .filter(|(id, expr)| expr.as_column() != Some(*id));
    let known = columns(cx);
    computed.find_map(|(id, expr)| {
        let (declared, given) = (known.data_type(*id), expr.data_type());
        (!declared.includes(given)).then(|| {
            format!(
                "its result makes {} {given} in place of {declared}",
                names(cx, [*id])
            )
        })
    })
}
