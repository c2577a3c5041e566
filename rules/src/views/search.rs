//! The pass that finds every part of a plan that a view can give.
//!
//! It follows join ordering. Each plan that reads a view gets a join order of its own, so the search
//! compares the best order with the view and the best without. Those plans are matched again, which
//! combines views.

use std::cell::RefCell;
use std::collections::VecDeque;

use planner_runtime::{Cx, Plan};
use rustc_hash::{FxHashMap, FxHashSet};

use super::block::{Block, Grouping, dissolves, non_preserved_input};
use super::index::{Index, Usage};
use super::matching::{Part, Rewriting, Wanted, rewritings};
use super::verdict::Mismatch;
use super::{MaterializedView, MaterializedViews, USE_MATERIALIZED_VIEW};
use crate::ColumnSet;
use crate::algebra::{InputNeeds, NeededColumns, Scan};
use crate::joins::order_joins;
use crate::properties::outputs;
use crate::rewrite::prune_columns;
use crate::rewrite::vocabulary::plain;

/// The most views that are offered for one part of a plan. Those that spare the most rows come first.
const MAX_PER_PART: usize = 8;
/// The most plans with views whose joins are ordered for one query.
const MAX_OFFERS: usize = 64;
/// The reason that a run gives when it left some out.
const OFFER_LIMIT: &str = "view_offers";

/// What the latest run of the pass found.
#[derive(Default)]
pub(super) struct Offers {
    pub root: Option<Plan>,
    by_plan: FxHashMap<Plan, Vec<Plan>>,
    /// By position.
    pub views: FxHashMap<usize, MaterializedView>,
}

pub(super) fn offers(cx: &Cx) -> &RefCell<Offers> {
    cx.context_or_default()
}

/// The plans that get the rows of `plan` from views.
pub(super) fn stored_forms(cx: &Cx, plan: &Plan) -> Vec<Plan> {
    let offers = offers(cx).borrow();
    if offers.by_plan.is_empty() {
        return Vec::new();
    }
    let node = cx.original(*plan);
    let given = node.with_inputs(node.inputs().iter().map(|&input| cx.original(input).plan()));
    offers.by_plan.get(&given).cloned().unwrap_or_default()
}

/// The views that the latest run in `cx` put into `plan`. The plan is right only while they are fresh.
pub(crate) fn views_read(cx: &Cx, plan: Plan) -> Vec<MaterializedView> {
    let mut views: Vec<_> = offers(cx).borrow().views.values().cloned().collect();
    if !views.is_empty() {
        let nodes = cx.post_order(plan);
        let scans: Vec<_> = nodes.iter().filter_map(|node| node.get::<Scan>()).collect();
        views.retain(|view| scans.iter().any(|scan| scan.table == *view.table()));
    }
    views
}

pub(super) fn match_views(cx: &Cx, plan: Plan) -> Plan {
    let mut found = Offers {
        root: Some(plan),
        ..Offers::default()
    };
    if let Some(MaterializedViews(index)) = cx.context()
        && cx.is_enabled(USE_MATERIALIZED_VIEW.name())
        && !found.gather(cx, index, plan)
    {
        cx.report_limit(OFFER_LIMIT);
    }
    offers(cx).replace(found);
    plan
}

impl Offers {
    /// Returns whether nothing was left out.
    fn gather(&mut self, cx: &Cx, index: &Index, root: Plan) -> bool {
        let mut pending = VecDeque::from([(root, Vec::new(), false)]);
        let (mut seen, mut count, mut is_complete) = (FxHashSet::default(), 0, true);
        while let Some((plan, used, has_union)) = pending.pop_front() {
            let scans = Usage::of_plan(cx, plan);
            if index.candidates(&scans).next().is_none() {
                continue;
            }
            let walk = Walk::new(cx, index, None).run(plan);
            is_complete &= !walk.is_cut;
            for (replaced, view, rewriting) in walk.settled {
                let mut used = used.clone();
                let leaves = rewriting.covered.iter();
                used.extend(leaves.map(|&leaf| (view, leaf)));
                used.sort_unstable();
                // The same views, put in by another order, give the same plan.
                let is_new = plan == root || seen.insert(used.clone());
                if !is_new || (has_union && rewriting.is_partial) {
                    continue;
                }
                count += 1;
                if count > MAX_OFFERS || cx.should_hurry() {
                    return false;
                }
                let ordered = order_joins(cx, prune_columns(cx, rewriting.plan));
                self.by_plan.entry(replaced).or_default().push(ordered);
                self.views.insert(view, index.views[view].clone());
                pending.push_back((ordered, used, has_union || rewriting.is_partial));
            }
        }
        is_complete
    }
}

/// A rewriting, with the position of its view.
type Use = (usize, Rewriting);

pub(super) struct Walk<'a> {
    cx: &'a Cx,
    index: &'a Index,
    /// If they are wanted, the furthest that each view got. No view is then passed over.
    pub mismatches: Option<Vec<Mismatch>>,
    /// Each with the plan whose columns it outputs, and with its view.
    pub settled: Vec<(Plan, usize, Rewriting)>,
    is_cut: bool,
    visited: FxHashSet<(Plan, ColumnSet)>,
    /// The views that have matched the input of a grouping, which then need not try them.
    matched: FxHashSet<(Plan, usize)>,
}

impl<'a> Walk<'a> {
    pub fn new(cx: &'a Cx, index: &'a Index, mismatches: Option<Vec<Mismatch>>) -> Self {
        Self {
            cx,
            index,
            mismatches,
            settled: Vec::new(),
            is_cut: false,
            visited: FxHashSet::default(),
            matched: FxHashSet::default(),
        }
    }

    pub fn run(mut self, root: Plan) -> Self {
        self.visit(root, outputs(self.cx, root), true);
        self
    }

    /// Returns the rewritings of `plan` that output fewer columns than it, but at least `needed`.
    fn visit(&mut self, plan: Plan, needed: ColumnSet, starts_block: bool) -> Vec<Use> {
        let (cx, node) = (self.cx, self.cx.original(plan));
        let is_first = node.inputs().len() < 2 || self.visited.insert((plan, needed.clone()));
        if !is_first || (node.inputs().is_empty() && !starts_block) || node.class().is_physical() {
            return Vec::new();
        }
        let (needs, is_dissolved) = (
            cx.ask(plan, NeededColumns(needed.clone())),
            dissolves(cx, plan),
        );
        let mut uses = Vec::new();
        for (at, &input) in node.inputs().iter().enumerate() {
            let wanted = match &needs {
                InputNeeds::AtLeast(read) => read.intersection(&outputs(cx, input)),
                _ => outputs(cx, input),
            };
            let starts_block = !is_dissolved || non_preserved_input(node) == Some(at);
            for (view, mut rewriting) in cx.descend(|| self.visit(input, wanted, starts_block)) {
                let mut inputs = node.inputs().to_vec();
                inputs[at] = rewriting.plan;
                rewriting.plan = node.with_inputs(inputs);
                uses.push((view, rewriting));
            }
        }
        if starts_block && (is_dissolved || plain::<Scan>(cx, plan).is_some()) {
            let block = Block::of(cx, plan, self.index.depth);
            uses.extend(self.try_views(plan, &block, Wanted::Columns(&needed)));
        } else if !is_dissolved && let Some(grouping) = Grouping::of(cx, plan, self.index.depth) {
            uses.extend(self.try_views(plan, &grouping.input, Wanted::Groups(&grouping)));
        }
        let has_all = |(_, rewriting): &mut Use| outputs(cx, rewriting.plan) == outputs(cx, plan);
        let whole = uses.extract_if(.., has_all);
        self.settled
            .extend(whole.map(|(view, rewriting)| (plan, view, rewriting)));
        uses
    }

    fn try_views(&mut self, plan: Plan, block: &Block, wanted: Wanted<'_>) -> Vec<Use> {
        let (cx, index) = (self.cx, self.index);
        let grouping = match wanted {
            Wanted::Groups(grouping) => Some(grouping),
            Wanted::Columns(_) => None,
        };
        let mut views: Vec<_> = match self.mismatches {
            Some(_) => (0..index.views.len()).collect(),
            None => index
                .candidates(&Usage::of_block(cx, block, grouping))
                .collect(),
        };
        views.sort_unstable();
        views.dedup();
        let (part, mut uses) = (
            Part {
                plan,
                block,
                wanted,
            },
            Vec::new(),
        );
        for at in views {
            let (view, definition) = (&index.views[at], index.views[at].definition());
            let is_done =
                grouping.is_some() && self.matched.contains(&(cx.original(plan).inputs()[0], at));
            let as_summary = definition
                .as_summary()
                .filter(|_| grouping.is_some() || self.mismatches.is_some());
            for form in definition
                .as_rows()
                .filter(|_| !is_done)
                .into_iter()
                .chain(as_summary)
            {
                match (rewritings(cx, part, view, &form), &mut self.mismatches) {
                    (Ok(found), _) => {
                        self.matched.insert((plan, at));
                        uses.extend(found.into_iter().map(|rewriting| (at, rewriting)));
                    }
                    (Err(mismatch), Some(all)) => all[at] = all[at].clone().or_further(mismatch),
                    (Err(_), None) => {}
                }
            }
        }
        if self.mismatches.is_none() {
            uses.sort_by(|a, b| b.1.gain.total_cmp(&a.1.gain));
            self.is_cut |= uses.len() > MAX_PER_PART;
            uses.truncate(MAX_PER_PART);
        }
        uses
    }
}
