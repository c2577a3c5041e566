//! The pass that orders the joins of a whole plan.

use std::cell::OnceCell;
use std::rc::Rc;

use planner_runtime::{AnyNode, Cx, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::PAIR_LIMIT;
use super::search::best_order;
use super::setting::Setting;
use crate::algebra::{InputNeeds, NeededColumns, OutputColumns, Project};
use crate::columns;
use crate::estimate::{RegionEstimate, Remembered};
use crate::region::{MAX_RELATIONS, Region};

/// Replaces each tree of joins by its cheapest order. When the search that follows asks such a tree
/// for traits, such as an order or a row goal, it is also offered the best order for those.
pub fn order_joins(cx: &Cx, plan: Plan) -> Plan {
    let mut pass = Pass {
        cx,
        root: plan,
        setting: OnceCell::new(),
        done: FxHashMap::default(),
    };
    pass.exactly(plan)
}

#[derive(Clone, Copy)]
struct Ordered {
    plan: Plan,
    /// Whether it outputs columns that projections between its joins used to drop.
    is_wider: bool,
}

struct Pass<'a> {
    cx: &'a Cx,
    root: Plan,
    setting: OnceCell<Rc<Setting>>,
    done: FxHashMap<Plan, Ordered>,
}

impl Pass<'_> {
    /// The ordered plan, with the same columns.
    fn exactly(&mut self, plan: Plan) -> Plan {
        let (cx, ordered) = (self.cx, self.visit(plan));
        if !ordered.is_wider {
            return ordered.plan;
        }
        let outputs = cx.ask(plan, OutputColumns);
        let items = outputs.iter().map(|column| columns(cx).kept(column));
        cx.add(Project::new(items.collect()), [ordered.plan])
    }

    fn visit(&mut self, plan: Plan) -> Ordered {
        let cx = self.cx;
        let is_wider = false;
        let Some(node) = cx
            .node(plan)
            .filter(|node| !node.inputs().is_empty() && !node.class().is_physical())
        else {
            return Ordered { plan, is_wider };
        };
        if let Some(&done) = self.done.get(&plan) {
            return done;
        }
        let result = cx.descend(|| {
            self.reorder(plan).unwrap_or_else(|| Ordered {
                plan: self.visit_inputs(node),
                is_wider,
            })
        });
        self.done.insert(plan, result);
        result
    }

    fn visit_inputs(&mut self, node: AnyNode<'_>) -> Plan {
        if let Some(plan) = self.over_wider_input(node) {
            return plan;
        }
        let inputs = node.inputs().iter().map(|&input| self.exactly(input));
        let inputs: SmallVec<[Plan; 2]> = inputs.collect();
        if inputs[..] == *node.inputs() {
            node.plan()
        } else {
            node.with_inputs(inputs)
        }
    }

    /// Spares a projection below an operator that neither minds more columns nor passes them on.
    fn over_wider_input(&mut self, node: AnyNode<'_>) -> Option<Plan> {
        let (cx, &[input]) = (self.cx, node.inputs()) else {
            return None;
        };
        let input = Some(self.visit(input)).filter(|input| input.is_wider)?;
        let outputs = cx.ask(node.plan(), OutputColumns);
        let needs = cx.ask(node.plan(), NeededColumns(outputs.clone()));
        let plan =
            matches!(needs, InputNeeds::AtLeast(_)).then(|| node.with_inputs([input.plan]))?;
        (cx.ask(plan, OutputColumns) == outputs).then_some(plan)
    }

    fn reorder(&mut self, plan: Plan) -> Option<Ordered> {
        let cx = self.cx;
        let region = Region::with_relations(cx, plan, &mut |relation| self.exactly(relation))
            .filter(|region| !region.is_ambiguous)?;
        if region.is_cut {
            cx.report_limit(PAIR_LIMIT);
        }
        let is_wider = region.hides_columns;
        let setting = self
            .setting
            .get_or_init(|| Rc::new(Setting::of(cx, self.root)));
        let estimate = Rc::new(RegionEstimate::new(cx, region));
        let plan = match estimate.region.relations.len() {
            0..=64 => best_order::<1>(cx, &estimate, setting),
            65..=256 => best_order::<4>(cx, &estimate, setting),
            _ => best_order::<{ MAX_RELATIONS / 64 }>(cx, &estimate, setting),
        }?;
        cx.context_or_default::<Remembered>()
            .keep_region(plan, &estimate);
        Some(Ordered { plan, is_wider })
    }
}
