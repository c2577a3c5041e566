//! One rewrite at one node.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::arena::PayloadId;
use crate::call::Results;
use crate::index::RuleIndex;
use crate::matcher::{Bound, Flow, Graph, for_each_match};
use crate::rule::Operand;
use crate::run::Run;
use crate::scalar::ScalarCache;
use crate::{AnyNode, CumulativeCost, Cx, Error, Plan, Rule, ScalarRewriter, Traits, grown};

/// A plan outside the memo: each input is one node, and matches start at the root.
pub(crate) struct Tree;

impl Graph for Tree {
    #[inline]
    fn below(
        &self,
        cx: &Cx,
        input: Plan,
        operand: &Operand,
        mut visit: impl FnMut(Bound) -> Flow,
    ) -> Flow {
        if !operand.classes.is_empty() {
            return visit(Bound::new(0, input.bare()));
        }
        match cx.delivered(input) {
            Traits::NONE => Flow::Continue(()),
            traits => visit(Bound::new(0, input.requiring(traits))),
        }
    }

    fn above(&self, _: &Cx, _: Bound, _: &Operand, _: impl FnMut(Bound, usize) -> Flow) -> Flow {
        Flow::Continue(())
    }
}

/// What a node becomes, and by which rule; none stands for `scalar` rules.
pub(super) type Rewrite = (Plan, Option<&'static Rule>);

#[derive(Default)]
pub(super) struct Rewriter {
    scalars: ScalarCache,
    /// What each payload becomes.
    payloads: Vec<Option<PayloadId>>,
    /// While somebody listens, the reported rewrites that changed each payload.
    reported: FxHashMap<PayloadId, Range<usize>>,
}

impl Rewriter {
    /// The result of the first rule that changes `node` into something `usable`. Expressions come
    /// first, so that patterns see them simplified.
    pub fn rewrite(
        &mut self,
        run: &mut Run<'_>,
        index: &RuleIndex,
        node: AnyNode<'_>,
        usable: impl Fn(Plan) -> bool,
    ) -> Result<Option<Rewrite>, Error> {
        let cx = node.cx;
        if index.has_scalars {
            let payload = self.simplified(run, index, node)?;
            if payload != node.data.payload {
                return Ok(Some((
                    cx.add_interned(payload, node.data.inputs.clone()),
                    None,
                )));
            }
        }
        let mut outcome = Ok(None);
        for rule in index.rooted_at(node) {
            let start = (0, Bound::new(0, node.plan()));
            let flow = for_each_match(cx, &Tree, rule.rule.operands(), start, |bound| {
                let best = match run.apply(cx, rule, bound, Traits::NONE) {
                    Ok(results) if results.is_empty() => return Flow::Continue(()),
                    results => results.map(|results| cheapest(cx, results, &usable)),
                };
                outcome = best.map(|best| best.map(|best| (best.bare(), Some(rule.rule))));
                match outcome {
                    Ok(None) => Flow::Continue(()),
                    _ => Flow::Break(()),
                }
            });
            if flow.is_break() {
                break;
            }
        }
        outcome
    }

    fn simplified(
        &mut self,
        run: &mut Run<'_>,
        index: &RuleIndex,
        node: AnyNode<'_>,
    ) -> Result<PayloadId, Error> {
        let (cx, before) = (node.cx, node.data.payload);
        if let Some(&Some(known)) = self.payloads.get(before.index()) {
            if known != before
                && let Some(reported) = self.reported.get(&before)
            {
                run.repeat_scalars(cx, reported.clone());
            }
            return Ok(known);
        }
        let earlier = run.scalars_reported();
        let changed = ScalarRewriter::with_step(cx, run, index, &mut self.scalars, |rewriter| {
            cx.arena.payload(before).dyn_rewrite_scalars(rewriter)
        })?;
        let after = changed.map_or(before, |payload| cx.arena.intern_boxed(cx, payload));
        *grown(&mut self.payloads, before.index()) = Some(after);
        if earlier < run.scalars_reported() {
            self.reported
                .insert(before, earlier..run.scalars_reported());
        }
        Ok(after)
    }
}

fn cheapest(cx: &Cx, mut results: Results, usable: impl Fn(Plan) -> bool) -> Option<Plan> {
    results.retain(|result| usable(*result));
    match results[..] {
        [only] => Some(only),
        _ => results
            .into_iter()
            .min_by_key(|&result| cx.ask(result, CumulativeCost)),
    }
}
