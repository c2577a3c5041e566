//! Decides between one computation of a shared subplan and a copy for each reader.

use planner_runtime::{AnyNode, Cx, Node, Operator, Plan};
use rustc_hash::{FxHashMap, FxHashSet};

use super::renaming::renamed;
use super::{Share, can_share};
use crate::algebra::{Filter, Join, Limit, Project, Scan};
use crate::cost::BUILD_STEPS;
use crate::estimate::{RowCount, Selectivity};
use crate::properties::{ColumnOrigins, Origin};
use crate::rewrite::vocabulary::{plain, restricted};
use crate::scalar::{ArithmeticOp, Conjuncts, Expr, ExprKind};
use crate::{ColumnSet, columns};

/// A larger subplan is not copied, so that a chain of them cannot double the plan at each step.
const MAX_COPIED_NODES: usize = 100;
/// To read a row of a table, where joining or grouping it takes a step.
const READ_STEPS: f64 = 0.5;

/// Replaces the shares of a subplan by copies of it where that is less work, as when their filters
/// select little of it. A subplan that stays shared keeps only the columns that are read.
pub fn settle_shares(cx: &Cx, root: Plan) -> Plan {
    let nodes = can_share(cx).then(|| cx.post_order(root));
    let nodes = nodes.unwrap_or_default();
    let readers = readers(cx, &nodes);
    if readers.is_empty() {
        return root;
    }
    let (mut results, mut kept) = (FxHashMap::<Plan, Plan>::default(), FxHashMap::default());
    for node in &nodes {
        let inputs = node.inputs().iter();
        let mut inputs = inputs.map(|input| results[&input.bare()].requiring(input.request()));
        let shared = node.get::<Share>().and_then(|share| {
            let (body, own) = (inputs.next()?, readers.get(&share.input(0))?);
            let stored = || stays_shared(cx, body, own).then(|| narrowed(cx, body, own));
            Some(match *kept.entry(share.input(0)).or_insert_with(stored) {
                Some(stored) => share.with_inputs([stored]),
                None => copied(cx, &share, body),
            })
        });
        let result = shared.unwrap_or_else(|| node.with_inputs(inputs));
        results.insert(node.plan(), result);
    }
    results[&root.bare()]
}

/// A share, and the filter above it.
type Reader<'a> = (Node<'a, Share>, Conjuncts);

/// The readers of each shared subplan.
fn readers<'a>(cx: &'a Cx, nodes: &[AnyNode<'a>]) -> FxHashMap<Plan, Vec<Reader<'a>>> {
    let edges = nodes.iter().flat_map(|node| {
        let inputs = node.inputs().iter();
        inputs.map(move |&input| (Some(*node), input))
    });
    let mut readers = FxHashMap::<_, Vec<_>>::default();
    for (above, input) in edges.chain(nodes.last().map(|root| (None, root.plan()))) {
        if let Some(share) = cx.get::<Share>(input) {
            let filter = above.and_then(|above| above.get::<Filter>());
            let predicate = filter.map(|filter| filter.predicate.clone());
            let reader = (share, predicate.unwrap_or_default());
            readers.entry(share.input(0)).or_default().push(reader);
        }
    }
    readers
}

fn stays_shared(cx: &Cx, body: Plan, readers: &[Reader<'_>]) -> bool {
    if readers.iter().any(|(share, _)| share.is_forced) {
        return true;
    }
    if readers.len() == 1 {
        return false;
    }
    let Some(effort) = Effort::of(cx, body) else {
        return true;
    };
    // In a copy, a filter moves below what it keeps from failing.
    if effort.may_need_guard && readers.iter().any(|(_, predicate)| !predicate.is_empty()) {
        return false;
    }
    let of_copy = |(share, predicate): &Reader<'_>| {
        let predicate = predicate.substitute(&mut |id| share.items.definition(id).cloned());
        effort.under(cx, body, &predicate)
    };
    let storing = cx.ask(body, RowCount) * (BUILD_STEPS + READ_STEPS * readers.len() as f64);
    effort.reading + effort.combining + storing < readers.iter().map(of_copy).sum()
}

/// The steps of a plan whose joins are not yet ordered.
#[derive(Default)]
struct Effort {
    reading: f64,
    combining: f64,
    may_need_guard: bool,
}

impl Effort {
    /// `None` for a plan that is too large to copy, or that reads a share.
    fn of(cx: &Cx, body: Plan) -> Option<Self> {
        let (mut effort, mut pending, mut count) = (Self::default(), vec![body], 0);
        while let Some(plan) = pending.pop() {
            let node = cx.original(plan);
            count += 1;
            if count > MAX_COPIED_NODES || node.class() == Share::class() {
                return None;
            }
            pending.extend(node.inputs());
            node.visit_scalars(|expr| effort.may_need_guard |= fails_on_ordinary_values(expr));
            if node.get::<Scan>().is_some() {
                effort.reading += READ_STEPS * cx.ask(plan, RowCount);
            } else if ![Filter::class(), Project::class()].contains(&node.class()) {
                // What lies between two joins depends on their order.
                let is_join = |plan| cx.get::<Join>(plan).is_some();
                let inputs = node.inputs().iter();
                let inputs = inputs.filter(|&&input| !(is_join(plan) && is_join(input)));
                effort.combining += inputs.map(|&input| cx.ask(input, RowCount)).sum::<f64>();
            }
        }
        Some(effort)
    }

    /// The steps of a copy, into which the conditions on columns of tables or on constants can move.
    fn under(&self, cx: &Cx, body: Plan, predicate: &Conjuncts) -> f64 {
        let origins = |condition: &Expr| -> Vec<Origin> {
            let each = condition.columns().iter();
            each.flat_map(|id| cx.ask(body, ColumnOrigins(id)).to_vec())
                .collect()
        };
        let moving = predicate.filter(|own| origins(own).iter().all(|origin| !origin.derived));
        if moving.is_empty() || is_limited(cx, body) {
            return self.reading + self.combining;
        }
        let share = cx.ask(body, Selectivity(moving.clone()));
        match moving.iter().flat_map(origins).any(|own| is_indexed(&own)) {
            true => share * (self.reading + self.combining),
            false => self.reading + share * self.combining,
        }
    }
}

/// As a division does on zero. Nobody guards against an overflow.
fn fails_on_ordinary_values(expr: &Expr) -> bool {
    match (expr.kind(), expr.inputs()) {
        (ExprKind::Arithmetic(ArithmeticOp::Divide | ArithmeticOp::Remainder), [_, divisor]) => {
            divisor.as_literal().is_none()
        }
        (ExprKind::Cast, [input]) => input.data_type().is_text() && expr.may_fail(),
        (ExprKind::Call(function), _) => function.may_fail(),
        _ => false,
    }
}

fn is_limited(cx: &Cx, plan: Plan) -> bool {
    let below = |&plan: &Plan| Some(plain::<Project>(cx, plan)?.input(0));
    std::iter::successors(Some(plan), below).any(|plan| cx.get::<Limit>(plan).is_some())
}

fn is_indexed(
    Origin {
        table, position, ..
    }: &Origin,
) -> bool {
    let keys = table.keys().iter().filter_map(|key| key.first());
    let indexes = table.indexes().iter();
    let indexes = indexes.filter_map(|index| Some(&index.columns.first()?.0));
    keys.chain(indexes).any(|first| first == position)
}

fn narrowed(cx: &Cx, body: Plan, readers: &[Reader<'_>]) -> Plan {
    let read = readers.iter().map(|(share, _)| share.items.columns());
    let read = read.fold(ColumnSet::new(), |all, own| all.union(&own));
    restricted(cx, body, &read)
}

/// A plan with the rows of `share` that has no column in common with the other copies of `body`.
fn copied(cx: &Cx, share: &Share, body: Plan) -> Plan {
    let output = |(id, source): &(_, Expr)| Some((source.as_column()?, *id));
    let mut new_ids: FxHashMap<_, _> = share.items.iter().filter_map(output).collect();
    let is_renaming = new_ids.values().collect::<FxHashSet<_>>().len() == share.items.len();
    let mut new_id = |id| {
        *new_ids
            .entry(id)
            .or_insert_with(|| columns(cx).fresh_copy(id))
    };
    match is_renaming
        .then(|| renamed(cx, body, &mut new_id))
        .flatten()
    {
        Some(copy) => restricted(cx, copy, &share.items.outputs()),
        None => cx.add(Project::new(share.items.clone()), [body]),
    }
}
