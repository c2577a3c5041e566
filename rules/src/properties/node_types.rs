//! The classes of the operators in a plan.

use std::collections::BTreeMap;
use std::rc::Rc;

use planner_runtime::{Cx, Metadata, Plan};

/// How often each class occurs in a plan, by its name. A shared subplan counts once for each use,
/// and a set answers for the first plan that was put in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeTypes;

impl Metadata for NodeTypes {
    type Answer = Rc<BTreeMap<&'static str, u64>>;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Self::Answer {
        let node = cx.original(plan);
        let mut counts = BTreeMap::from([(node.class().name(), 1_u64)]);
        for &input in node.inputs() {
            for (&class, &count) in cx.ask(input, Self).iter() {
                let total = counts.entry(class).or_default();
                *total = total.saturating_add(count);
            }
        }
        Rc::new(counts)
    }
}
