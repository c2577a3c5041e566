//! The rules that DataFusion's plans need beside the standard ones.

use planner_runtime::{Cx, Node};
use rules::algebra::{self, OutputColumns, Projection};
use rules::scalar::Conjuncts;

rule_macros::include_rules!("rewrite.rules");

/// The join's columns, with those of `computed` defined. A projection that only drops columns
/// stays, as pruning would put it back.
fn pulled_items(
    cx: &Cx,
    join: &Node<'_, algebra::Join>,
    computed: &Projection,
) -> Option<Projection> {
    let computes = computed
        .iter()
        .any(|(id, item)| item.as_column() != Some(*id));
    let is_volatile = computed.iter().any(|(_, item)| item.is_volatile());
    let group_columns = cx.ask(cx.original(join.input(1)).inputs()[0], OutputColumns);
    let is_apart = group_columns.is_disjoint(&cx.ask(join.input(0), OutputColumns));
    let item = |id| {
        computed
            .definition(id)
            .map_or_else(|| rules::columns(cx).kept(id), |item| (id, item.clone()))
    };
    (computes && is_apart && !is_volatile).then(|| {
        cx.ask(join.plan(), OutputColumns)
            .iter()
            .map(item)
            .collect()
    })
}

fn inlined(_: &Cx, on: &Conjuncts, computed: &Projection) -> Conjuncts {
    on.substitute(&mut |column| computed.definition(column).cloned())
}
