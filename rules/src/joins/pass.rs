//! The pass that orders the joins of a whole plan.

use std::rc::Rc;

use planner_runtime::{AnyNode, Cx, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::enumerator::{Enumerator, JoinStep, RelationSet};
use super::graph::{Graph, SetEstimate};
use super::region::Region;
use super::{JoinOrdering, PAIR_LIMIT, ReachedPairs};
use crate::algebra::{
    Aggregate, Apply, Collation, Filter, GroupingSets, Join, JoinKind, Limit, MarkApply, MarkJoin,
    OutputColumns, Project, SortOrder, Window,
};
use crate::columns;
use crate::cost::Pricing;
use crate::estimate::{RegionEstimate, Remembered};
use crate::physical::{self, Collations, HASH_AGGREGATE_RULE};
use crate::scalar::{Conjuncts, Expr};

/// Replaces each tree of joins by its cheapest order. Where another order is the cheapest way to
/// get sorted rows that an operator above can use, it is declared equivalent for the search that
/// follows.
pub fn order_joins(cx: &Cx, plan: Plan) -> Plan {
    let wanted = cx
        .required()
        .get::<Collation>(cx)
        .cloned()
        .unwrap_or_default();
    let mut pass = Pass {
        cx,
        pricing: Pricing::of(cx, plan),
        done: FxHashMap::default(),
    };
    pass.visit(plan, &wanted, Outputs::Exact)
}

/// Whether the consumer of a plan minds columns that it does not read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Outputs {
    Exact,
    AtLeast,
}

struct Pass<'a> {
    cx: &'a Cx,
    pricing: Pricing,
    done: FxHashMap<(Plan, Outputs), Plan>,
}

impl Pass<'_> {
    fn visit(&mut self, plan: Plan, wanted: &SortOrder, outputs: Outputs) -> Plan {
        let cx = self.cx;
        let Some(node) = cx
            .node(plan)
            .filter(|node| !node.inputs().is_empty() && !node.class().is_physical())
        else {
            return plan;
        };
        if let Some(&done) = self.done.get(&(plan, outputs)) {
            return done;
        }
        let result = cx.descend(|| {
            self.reorder(plan, wanted, outputs)
                .unwrap_or_else(|| self.visit_inputs(node, wanted))
        });
        self.done.insert((plan, outputs), result);
        result
    }

    fn visit_inputs(&mut self, node: AnyNode<'_>, wanted: &SortOrder) -> Plan {
        let names_its_outputs = node.get::<Project>().is_some()
            || node.get::<Aggregate>().is_some()
            || node.get::<GroupingSets>().is_some();
        let outputs = if names_its_outputs {
            Outputs::AtLeast
        } else {
            Outputs::Exact
        };
        let mut useful = useful_order(self.cx, node, wanted);
        let inputs = node
            .inputs()
            .iter()
            .map(|&input| self.visit(input, &useful.take().unwrap_or_default(), outputs));
        let inputs: SmallVec<[Plan; 2]> = inputs.collect();
        if inputs[..] == *node.inputs() {
            node.plan()
        } else {
            node.with_inputs(inputs)
        }
    }

    fn reorder(&mut self, plan: Plan, wanted: &SortOrder, outputs: Outputs) -> Option<Plan> {
        let cx = self.cx;
        let mut visit = |relation| self.visit(relation, &SortOrder::empty(), Outputs::Exact);
        let region =
            Region::with_relations(cx, plan, &mut visit).filter(|region| !region.is_ambiguous)?;
        if region.is_cut {
            cx.report_limit(PAIR_LIMIT);
        }
        let must_project = region.hides_columns && outputs == Outputs::Exact;
        let estimate = Rc::new(RegionEstimate::new(cx, region));
        let best = match estimate.region.relations.len() {
            0..=64 => self.search::<1>(&estimate, wanted),
            65..=256 => self.search::<4>(&estimate, wanted),
            _ => self.search::<{ super::region::MAX_RELATIONS / 64 }>(&estimate, wanted),
        }?;
        if !must_project {
            return Some(best);
        }
        let items = cx
            .ask(plan, OutputColumns)
            .iter()
            .map(|column| columns(cx).kept(column))
            .collect();
        Some(cx.add(Project::new(items), [best]))
    }

    fn search<const WORDS: usize>(
        &self,
        estimate: &Rc<RegionEstimate>,
        wanted: &SortOrder,
    ) -> Option<Plan> {
        let cx = self.cx;
        let budget = cx
            .context::<JoinOrdering>()
            .copied()
            .unwrap_or_default()
            .pair_budget;
        let graph = Graph::<WORDS>::new(cx, estimate, &self.pricing, budget);
        let mut enumerator = Enumerator::search(&graph, budget);
        cx.context_or_default::<ReachedPairs>()
            .add(2 * enumerator.pairs());
        let best = build(cx, &graph, &enumerator.plan(None))?;
        cx.context_or_default::<Remembered>()
            .keep_region(best, estimate);
        if !wanted.is_empty() {
            let sorted = build(
                cx,
                &graph,
                &enumerator.plan(Some(graph.orders.intern(wanted))),
            );
            if let Some(sorted) = sorted.filter(|&sorted| sorted != best) {
                cx.equate(best, sorted);
            }
        }
        if !enumerator.is_exhaustive() || !graph.orders.is_exhaustive() {
            cx.report_limit(PAIR_LIMIT);
        }
        Some(best)
    }
}

/// The order that an operator could use in its first input, when `wanted` is useful above it.
fn useful_order(cx: &Cx, node: AnyNode<'_>, wanted: &SortOrder) -> Option<SortOrder> {
    let input = node.inputs()[0];
    let order = if let Some(limit) = node.get::<Limit>() {
        limit.order.clone()
    } else if let Some(window) = node.get::<Window>() {
        physical::window_order(&window.partition, &window.order)
    } else if let Some(aggregate) = node.get::<Aggregate>() {
        let may_stream =
            !cx.is_enabled(HASH_AGGREGATE_RULE) || !cx.ask(input, Collations).is_empty();
        may_stream.then(|| physical::grouping_order(&aggregate.keys, wanted))?
    } else if wanted.is_empty() {
        return None;
    } else if let Some(project) = node.get::<Project>() {
        physical::order_below(&project.items, wanted)?
    } else {
        let keeps_order = node.get::<Filter>().is_some()
            || node.get::<MarkJoin>().is_some()
            || node.get::<Apply>().is_some()
            || node.get::<MarkApply>().is_some();
        keeps_order.then(|| wanted.clone())?
    };
    Some(order).filter(|order| {
        !order.is_empty() && order.columns().is_subset(&cx.ask(input, OutputColumns))
    })
}

/// The logical plan with these joins, or `None` if they do not join everything, as when no join
/// method is enabled.
fn build<const WORDS: usize>(
    cx: &Cx,
    graph: &Graph<'_, WORDS>,
    steps: &[JoinStep<SetEstimate<WORDS>, WORDS>],
) -> Option<Plan> {
    let region = graph.region();
    // A subtree is kept under its first relation, with the head that it waits for.
    let relations = region.relations.iter().zip(0..);
    let mut built: Vec<_> = relations
        .map(|(relation, at)| (relation.plan, relation.attachment.as_ref().map(|_| at)))
        .collect();
    for step in steps {
        let [left, right] = step.inputs;
        let [(left_plan, left_head), (right_plan, right_head)] =
            [built[left.first()?], built[right.first()?]];
        let conditions = graph
            .conditions_between(left, right)
            .map(|condition| region.conditions[condition].expr.clone());
        let outer = match graph.attachment((left, left_head), right_head) {
            Some(attachment) => Some((attachment.kind, &attachment.on)),
            None => graph
                .attachment((right, right_head), left_head)
                .map(|attachment| (JoinKind::Right, &attachment.on)),
        };
        let plan = match outer {
            Some((kind, on)) => {
                let join = cx.add(Join::new(kind, on.clone()), [left_plan, right_plan]);
                let late: Conjuncts = conditions.collect();
                if late.is_empty() {
                    join
                } else {
                    cx.add(Filter::new(late), [join])
                }
            }
            None => {
                let on = equalities(cx, region, left, right)
                    .chain(conditions)
                    .collect();
                cx.add(Join::new(JoinKind::Inner, on), [left_plan, right_plan])
            }
        };
        cx.context_or_default::<Remembered>()
            .keep_rows(plan, step.estimate.summary.rows);
        built[(left | right).first()?] = (plan, step.estimate.head);
    }
    (steps.len() + 1 == built.len()).then(|| built[0].0)
}

/// One equality for each class with members on both sides. Those within a side are equal already.
fn equalities<const WORDS: usize>(
    cx: &Cx,
    region: &Region,
    left: RelationSet<WORDS>,
    right: RelationSet<WORDS>,
) -> impl Iterator<Item = Expr> {
    region.classes.iter().filter_map(move |class| {
        let member = |side: RelationSet<WORDS>| class.iter().find(|member| side.contains(member.0));
        let (a, b) = (member(left)?, member(right)?);
        Some(Expr::equal(columns(cx).expr(a.1), columns(cx).expr(b.1)))
    })
}
