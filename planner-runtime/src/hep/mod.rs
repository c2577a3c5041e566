//! The rule-based planner.
//!
//! Nodes are immutable, so a rewrite builds new ancestors as the walk returns through them. What
//! was learnt of a node therefore stays true: its metadata, that no rule changes it, and what it
//! became. Shared subplans are rewritten once, twins are one node, and no cycle can form.

mod convert;
mod rewrite;
mod walk;

pub(crate) use convert::check_requests;
pub(crate) use rewrite::Tree;

use crate::index::RuleIndex;
use crate::metadata::Caches;
use crate::program::HepScope;
use crate::run::Run;
use crate::{Cx, Error, Hep, Plan};

/// A step may fire this often, and so much more for each node that exists at its start, before it
/// counts as a loop.
const BASE_FIRINGS: u64 = 20_000;
const FIRINGS_PER_NODE: u64 = 200;

/// Garbage is first collected when a step has added this many nodes.
const FIRST_COLLECTION: usize = 1 << 17;

/// Runs one step. The request of `root` is what the run requires of it.
pub(crate) fn run(
    cx: &mut Cx,
    run: &mut Run<'_>,
    step: &Hep,
    index: &RuleIndex,
    root: Plan,
) -> Result<Plan, Error> {
    let mark = cx.arena.watermark();
    run.begin_step(cx, BASE_FIRINGS + FIRINGS_PER_NODE * mark.nodes as u64);
    if step.scope == HepScope::Converters {
        return convert::convert(cx, run, index, root, step.limit);
    }
    let equivalences = cx.equivalences.get_mut().len();
    let (mut plan, mut remaining) = (root.bare(), step.limit);
    let mut ceiling = if run.is_watched() {
        usize::MAX
    } else {
        mark.nodes + FIRST_COLLECTION
    };
    loop {
        let before = plan;
        plan = walk::walk(cx, run, step, index, plan, (&mut remaining, ceiling))?;
        // Only a search can use what rules equate.
        cx.equivalences.get_mut().truncate(equivalences);
        if cx.arena.watermark().nodes >= ceiling {
            plan = cx.arena.collect(mark, plan);
            cx.caches = Caches::default();
            ceiling = ceiling.max(2 * cx.arena.watermark().nodes);
        } else if step.scope == HepScope::Everywhere || plan == before {
            return Ok(plan);
        }
    }
}
