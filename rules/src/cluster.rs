//! Planning for a cluster: where rows are sent, and which work is done before they are.

use planner_runtime::{
    AnyNode, Cx, Delivers, Derive, Node, Operator, PassThrough, Plan, Planner, PlannerBuilder,
    Program, Provider, Providers, Traits,
};

use crate::algebra::{Aggregate, Join, MarkJoin, OutputColumns, SetOp, Union};
use crate::cost::{OwnWork, Summary, Work};
use crate::estimate::RowCount;
use crate::physical::{
    Distribution, Exchange, HashAggregate, HashExcept, HashGroupingSets, HashIntersect, HashJoin,
    HashMarkJoin, JoinKey, NestedLoopJoin, NestedLoopMarkJoin, PartialAggregate, RowApply,
    RowMarkApply, RowProject, RowUnion, RowWindow, Spread, has_keys, has_mark_keys, rows_needed,
    sorted_partitions,
};
use crate::rewrite::phases::Phases;
use crate::{ColumnSet, Query, rewrite};

rule_macros::include_rules!("cluster.rules");

/// Some machines that run a query together. As a provider, it adds what the cluster's rules need.
#[derive(Clone, Copy, Debug)]
pub struct Cluster {
    machines: f64,
}

impl Cluster {
    /// A cluster of so many machines, or of one if that is zero.
    pub fn new(machines: u32) -> Self {
        Self {
            machines: machines.max(1).into(),
        }
    }

    /// Starts a planner with the standard rewrites and alternatives, and the search for this cluster.
    pub fn planner(self) -> PlannerBuilder {
        let program = Program::from(&rewrite::LOGICAL)
            .then(&CLUSTER_SEARCH)
            .searching(&rewrite::alternative::RULES)
            .searching(&rewrite::set_operation::SET_OPERATION_ALTERNATIVES);
        Planner::builder(program)
            .provider(crate::providers)
            .provider(self)
    }

    /// What to require of a query's plan: its rows in its order, on one machine.
    pub fn required_traits(cx: &Cx, query: &Query) -> Traits {
        query
            .required_traits(cx)
            .with::<Distribution>(cx, &Spread::Single)
    }

    /// While one machine works the others wait, and what is broadcast is held by all.
    fn scale_work<T: Operator>(self, providers: &mut Providers) {
        providers.on::<OwnWork, T>(move |cx, node, ask| {
            let mut work = ask.delegate();
            if spread_of(cx, node.input(0)) == Some(&Spread::Single) {
                work.cpu *= self.machines;
            }
            if node
                .inputs()
                .iter()
                .any(|&input| spread_of(cx, input) == Some(&Spread::Broadcast))
            {
                work.memory *= self.machines;
            }
            work
        });
    }
}

impl Provider for Cluster {
    fn register(self, providers: &mut Providers) {
        providers
            .on::<Delivers, Exchange>(|cx, exchange, _| {
                Traits::of::<Distribution>(cx, &exchange.spread)
            })
            .on::<OwnWork, Exchange>(move |cx, exchange, _| {
                let sent = Summary::of(cx, exchange.plan());
                let copies = if exchange.spread == Spread::Broadcast {
                    self.machines
                } else {
                    1.0
                };
                Work::new(sent.rows, sent.rows * copies).with_network(sent.bytes() * copies)
            })
            .on::<RowCount, PartialAggregate>(move |cx, partial, ask| {
                let rows = cx.ask(partial.input(0), RowCount);
                (ask.delegate() * self.machines).min(if partial.keys.is_empty() {
                    self.machines
                } else {
                    rows
                })
            })
            .on::<Derive, HashAggregate>(|cx, aggregate, ask| {
                let spread = ask
                    .traits
                    .get::<Distribution>(cx)
                    .filter(|spread| **spread != Spread::Broadcast)?;
                let keeps_groups = spread
                    .columns()
                    .iter()
                    .all(|&column| aggregate.keys.contains(column));
                keeps_groups.then(|| with_first_spread(cx, aggregate.erased(), spread))
            })
            .on::<Derive, PartialAggregate>(|_, _, _| None)
            .on::<Derive, RowProject>(|cx, project, ask| {
                Some(with_first_spread(
                    cx,
                    project.erased(),
                    ask.traits.get::<Distribution>(cx)?,
                ))
            });
        self.scale_work::<HashJoin>(providers);
        self.scale_work::<NestedLoopJoin>(providers);
        self.scale_work::<HashAggregate>(providers);
        follow_left_input::<HashJoin>(providers);
        follow_left_input::<NestedLoopJoin>(providers);
        follow_left_input::<HashMarkJoin>(providers);
        follow_left_input::<NestedLoopMarkJoin>(providers);
        work_in_place::<HashMarkJoin>(providers);
        work_in_place::<NestedLoopMarkJoin>(providers);
        work_in_place::<RowApply>(providers);
        work_in_place::<RowMarkApply>(providers);
        work_in_place::<HashAggregate>(providers);
        work_in_place::<HashGroupingSets>(providers);
        work_in_place::<RowWindow>(providers);
        work_in_place::<crate::physical::RowRecursiveUnion>(providers);
        work_in_place::<RowUnion>(providers);
        work_in_place::<HashIntersect>(providers);
        work_in_place::<HashExcept>(providers);
    }
}

fn spread_of(cx: &Cx, input: Plan) -> Option<&Spread> {
    input.request().get::<Distribution>(cx)
}

fn asking(cx: &Cx, input: Plan, spread: &Spread) -> Plan {
    input.requiring(input.request().with::<Distribution>(cx, spread))
}

fn with_first_spread(cx: &Cx, node: AnyNode<'_>, spread: &Spread) -> Plan {
    let inputs = node.inputs().iter().enumerate();
    node.with_inputs(inputs.map(|(at, &input)| {
        if at == 0 {
            asking(cx, input, spread)
        } else {
            input
        }
    }))
}

/// Declares that rows leave `T` on the machine where its first input has them.
fn work_in_place<T: Operator>(providers: &mut Providers) {
    providers.on::<Delivers, T>(|cx, node, ask| {
        let spread = node
            .inputs()
            .first()
            .and_then(|&input| spread_of(cx, input));
        ask.delegate()
            .with::<Distribution>(cx, spread.unwrap_or(&Spread::Any))
    });
}

/// A join with a broadcast right input works wherever its left rows are.
fn follow_left_input<T: Operator>(providers: &mut Providers) {
    fn following(cx: &Cx, join: AnyNode<'_>, traits: Traits) -> Option<Plan> {
        let spread = traits.get::<Distribution>(cx)?;
        let is_free = spread_of(cx, join.inputs()[1]) == Some(&Spread::Broadcast);
        (is_free && planner_runtime::TraitValue::applies_to(spread, cx, join.inputs()[0]))
            .then(|| with_first_spread(cx, join, spread))
    }
    providers
        .on::<Derive, T>(|cx, join, ask| following(cx, join.erased(), ask.traits))
        .on::<PassThrough, T>(|cx, join, ask| {
            let ordered = ask.delegate().and_then(|variant| cx.node(variant));
            following(cx, ordered.unwrap_or(join.erased()), ask.0).or(ordered.map(Plan::from))
        });
}

fn local_join(cx: &Cx, join: &Join, left: &Plan, right: &Plan) -> Plan {
    match has_keys(cx, &join.on, left, right) {
        true => cx.add(HashJoin::new(join.kind, join.on.clone()), [*left, *right]),
        false => cx.add(
            NestedLoopJoin::new(join.kind, join.on.clone()),
            [*left, *right],
        ),
    }
}

fn local_mark_join(cx: &Cx, join: &Node<'_, MarkJoin>, left: &Plan, right: &Plan) -> Plan {
    let (on, test) = (join.on.clone(), join.test.clone());
    match has_mark_keys(cx, join) {
        true => cx.add(HashMarkJoin::new(on, test, join.mark), [*left, *right]),
        false => cx.add(
            NestedLoopMarkJoin::new(on, test, join.mark),
            [*left, *right],
        ),
    }
}

/// Hashing by all the key columns, and by each alone, as an input may be already.
fn shuffles(cx: &Cx, join: &Node<'_, Join>) -> Vec<(Spread, Spread)> {
    let [left, right] = [0, 1].map(|side| cx.ask(join.input(side), OutputColumns));
    let keys = join
        .on
        .iter()
        .filter_map(|condition| JoinKey::of(condition, &left, &right));
    let keys: Vec<_> = keys
        .filter_map(|key| key.left.as_column().zip(key.right.as_column()))
        .collect();
    let choices = keys.chunks(1).chain((keys.len() > 1).then_some(&keys[..]));
    choices
        .map(|keys| {
            (
                Spread::Hash(keys.iter().map(|key| key.0).collect()),
                Spread::Hash(keys.iter().map(|key| key.1).collect()),
            )
        })
        .collect()
}

/// A spread in which the rows that agree on `columns` are on one machine.
fn together(_: &Cx, columns: &ColumnSet) -> Spread {
    if columns.is_empty() {
        Spread::Single
    } else {
        Spread::Hash(columns.iter().collect())
    }
}

fn operands(cx: &Cx, node: &AnyNode<'_>) -> Vec<Plan> {
    let spread = match node.get::<SetOp>() {
        Some(operation) if !operation.all || node.get::<Union>().is_none() => {
            together(cx, &operation.columns.to_set())
        }
        _ => Spread::Any,
    };
    node.inputs()
        .iter()
        .map(|&input| asking(cx, input, &spread))
        .collect()
}

fn in_two_phases(cx: &Cx, aggregate: &Node<'_, Aggregate>) -> Option<Plan> {
    let (input, keys) = (aggregate.input(0), &aggregate.keys);
    let phases = Phases::of(cx, &aggregate.calls, &cx.ask(input, OutputColumns), false)?;
    let partial = cx.add(
        PartialAggregate::new(keys.clone(), phases.partial.clone()),
        [input],
    );
    let merged = HashAggregate::new(keys.clone(), phases.merging.clone());
    let merged = cx.add(merged, [asking(cx, partial, &together(cx, keys))]);
    match phases
        .finish
        .iter()
        .all(|(id, expr)| expr.as_column() == Some(*id))
    {
        true => Some(merged),
        false => Some(cx.add(RowProject::new(phases.items(cx, keys)), [merged])),
    }
}
