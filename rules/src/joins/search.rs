//! The best order of one region: by formulas where they are exact, and else by real nodes.

use std::cell::Cell;
use std::rc::Rc;

use planner_runtime::{Cx, Plan, Preview, RowShare, Traits};
use rustc_hash::FxHashMap;

use super::enumerator::{Enumerator, JoinGraph, JoinStep, Suspended};
use super::graph::{Graph, Need, SetEstimate, Space, part};
use super::orders::OrderId;
use super::setting::Setting;
use super::{PAIR_LIMIT, ReachedPairs};
use crate::algebra::{Collation, RowGoal};
use crate::estimate::RegionEstimate;

/// A listener is told of so many losing orders, which are found among so many pairs.
const RUNNERS_UP: usize = 5;
const PAIRS_FOR_RUNNERS_UP: usize = 256;

type Search<'g, 'cx, const WORDS: usize> = Enumerator<'g, Graph<'cx, WORDS>, WORDS>;
type Step<const WORDS: usize> = JoinStep<SetEstimate<WORDS>, WORDS>;

/// The cheapest order. Others are proposed to the search that follows when it asks for traits.
pub(super) fn best_order<const WORDS: usize>(
    cx: &Cx,
    estimate: &Rc<RegionEstimate>,
    setting: &Rc<Setting>,
) -> Option<Plan> {
    let graph = Graph::<WORDS>::new(cx, estimate, setting, RowShare::ALL);
    let needs_nodes = !setting.has_exact_formulas(&estimate.region);
    let may_skip = setting.limits.skips_pairs && !needs_nodes;
    let mut search = Enumerator::search_with(&graph, setting.limits.pair_budget, may_skip);
    cx.context_or_default::<ReachedPairs>()
        .add(2 * search.pairs());
    let by_nodes = needs_nodes
        .then(|| by_real_nodes(&graph, &mut search))
        .flatten();
    let best = by_nodes.or_else(|| by_formulas(&graph, &mut search, None, setting.convention))?;
    report_limits(&graph, &search);
    if by_nodes.is_none() && setting.search.is_some() {
        let found = search.suspend();
        propose_by_formulas(cx, best, graph.at, found);
    }
    Some(best)
}

/// The best order that meets `need`, which is what the formulas know of `traits`.
fn by_formulas<const WORDS: usize>(
    graph: &Graph<'_, WORDS>,
    search: &mut Search<'_, '_, WORDS>,
    need: Option<Need>,
    traits: Traits,
) -> Option<Plan> {
    let (cx, steps) = (graph.cx, search.plan(need));
    let best = graph.build(&steps)?;
    if cx.is_watched() {
        let preview = graph.at.setting.fresh_preview();
        // A search of its own reaches the plans that lose, and spends no budget of the real one.
        let space = &graph.at;
        let own = Graph::new(cx, &space.shape.estimate, &space.setting, space.share);
        let mut whole = Enumerator::search_with(&own, space.setting.limits.pair_budget, false);
        let (others, _) = whole.shortlist(PAIRS_FOR_RUNNERS_UP);
        if let Some(root) = list_orders(graph, [steps, others].concat(), &preview) {
            report_runners_up(cx, &preview, root.requiring(traits), best);
        }
    }
    Some(best)
}

fn report_limits<const WORDS: usize>(graph: &Graph<'_, WORDS>, search: &Search<'_, '_, WORDS>) {
    if !search.is_exhaustive() || !graph.at.orders.is_exhaustive() {
        graph.cx.report_limit(PAIR_LIMIT);
    }
}

fn propose_by_formulas<const WORDS: usize>(
    cx: &Cx,
    best: Plan,
    space: Space<WORDS>,
    found: Suspended<SetEstimate<WORDS>, Need, WORDS>,
) {
    let (estimate, setting) = (Rc::clone(&space.shape.estimate), Rc::clone(&space.setting));
    let kept = Cell::new(vec![(space, found)]);
    cx.propose(best, move |cx, traits| {
        let order = traits.get::<Collation>(cx);
        let share = traits.get::<RowGoal>(cx).copied().unwrap_or(RowShare::ALL);
        if order.is_none() && share == RowShare::ALL {
            return None;
        }
        // Each row goal has a table of its own, in which every relation has a cost.
        let mut tables = kept.take();
        let known = tables.iter().position(|(space, _)| space.share == share);
        let (graph, found) = match known.map(|at| tables.swap_remove(at)) {
            Some((at, found)) => (Graph { cx, at }, Some(found)),
            None => (Graph::new(cx, &estimate, &setting, share), None),
        };
        let mut search = match found {
            Some(found) => Enumerator::resume(&graph, found),
            None => Enumerator::search(&graph, setting.limits.pair_budget),
        };
        let order = order.map_or(OrderId::NONE, |order| graph.at.orders.intern(order));
        let need = Need::new(order, share != RowShare::ALL);
        let plan = by_formulas(&graph, &mut search, need, traits);
        report_limits(&graph, &search);
        let found = search.suspend();
        tables.push((graph.at, found));
        kept.set(tables);
        plan
    });
}

/// Has the rules make the nodes for each pair, and the providers cost them.
fn by_real_nodes<const WORDS: usize>(
    graph: &Graph<'_, WORDS>,
    search: &mut Search<'_, '_, WORDS>,
) -> Option<Plan> {
    let (cx, setting) = (graph.cx, &graph.at.setting);
    if cx.should_hurry() {
        cx.report_limit(PAIR_LIMIT);
        return None;
    }
    let (preview, convention) = (setting.fresh_preview(), setting.convention);
    let (steps, is_complete) = search.shortlist(setting.limits.node_budget);
    let root = list_orders(graph, steps, &preview)?;
    let best_for = move |cx: &Cx, traits: Traits| {
        let best = preview.cheapest(cx, root.requiring(traits))?;
        if cx.is_watched() {
            report_runners_up(cx, &preview, root.requiring(traits), best);
        }
        Some(best)
    };
    let best = best_for(cx, convention)?;
    if !is_complete || cx.should_hurry() {
        cx.report_limit(PAIR_LIMIT);
    }
    cx.propose(best, move |cx, traits: Traits| {
        (traits != convention).then(|| best_for(cx, traits))?
    });
    Some(best)
}

/// Gives `preview` the joins of `steps` as alternatives, and returns the plan that stands for all the
/// relations.
fn list_orders<const WORDS: usize>(
    graph: &Graph<'_, WORDS>,
    mut steps: Vec<Step<WORDS>>,
    preview: &Preview,
) -> Option<Plan> {
    let (cx, shape) = (graph.cx, &graph.at.shape);
    let mut sets = FxHashMap::default();
    for (at, relation) in shape.region().relations.iter().enumerate() {
        preview.assume(cx, relation.plan.requiring(graph.at.setting.convention));
        sets.insert(shape.relation(at).set, (shape.relation(at), relation.plan));
    }
    steps.sort_by_key(|step| (step.inputs[0] | step.inputs[1]).len());
    for step in &steps {
        let [a, b] = step.inputs;
        let union = part((a | b, &step.estimate));
        let [a, b] = [*sets.get(&a)?, *sets.get(&b)?];
        for (left, right) in [(a, b), (b, a)] {
            if let Some(join) = shape.join(cx, [left.0, right.0], [left.1, right.1]) {
                let (_, first) = sets.entry(union.set).or_insert_with(|| {
                    graph.remember(
                        join,
                        step.inputs[0] | step.inputs[1],
                        step.estimate.standard_rows,
                    );
                    (union, join)
                });
                preview.add_alternative(cx, *first, join);
            }
        }
    }
    let (_, root) = sets.get(&(0..graph.relations()).collect())?;
    Some(*root)
}

#[cold]
fn report_runners_up(cx: &Cx, preview: &Preview, root: Plan, best: Plan) -> Option<()> {
    // The preview may have settled a tie the other way.
    let cheapest = (preview.cheapest(cx, root)?, preview.cost(cx, root)?);
    let ranked = [cheapest]
        .into_iter()
        .chain(preview.runners_up(cx, root, RUNNERS_UP));
    let rejected = ranked.filter(|(plan, _)| *plan != best).take(RUNNERS_UP);
    cx.report_choice(
        best.requiring(root.request()),
        cheapest.1,
        rejected.collect(),
    );
    Some(())
}
