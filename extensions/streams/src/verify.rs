//! Plans on which the rules for streams fire. The table `ticks` is a stream here, with no late rows.

use std::time::Duration;

use planner_runtime::{Plan, Providers, Rule};
use ruleplan_engine::Executor;
use ruleplan_verify::{Generator, Verifier};
use rules::algebra::{
    Aggregate, Direction, Filter, Join, JoinKind, Limit, Scan, ScanColumn, SortKey, Union,
};
use rules::catalog::Table;
use rules::scalar::{
    AggregateCall, AggregateFunction, ArithmeticOp, CompareOp, DataType, Expr, Interval, check,
};
use rules::{ColumnId, columns};

use crate::operators::{
    EndlessScan, Hop, Interleave, Reorder, STREAM_AGGREGATE, STREAM_HOP, STREAM_JOIN, STREAM_SCAN,
    STREAM_SESSIONS, STREAM_SORT, STREAM_TABLE_JOIN, STREAM_UNION, Sessions, TableJoin,
    TimedAggregate, TimedJoin,
};
use crate::{EventTime, Span, Watermark};

fn ticks(providers: &mut Providers) {
    providers.on::<EventTime, Scan>(|_, scan, _| {
        (scan.table.name() == "ticks").then(|| Watermark::new(0, Duration::ZERO))
    });
}

fn days(count: u64) -> Span {
    Duration::from_secs(count * 86_400).into()
}

/// A scan of some columns of `ticks`, and its time.
fn stream(g: &mut Generator<'_>) -> Option<(Plan, ColumnId)> {
    let (cx, table) = (g.cx(), g.table_named("ticks")?);
    let all = table
        .columns()
        .iter()
        .enumerate()
        .filter(|(at, _)| *at == 0 || g.one_in(2));
    let all = all.map(|(position, own)| {
        let id = columns(cx).fresh(own.name.clone(), own.data_type);
        ScanColumn { id, position }
    });
    let all: Vec<_> = all.collect();
    let time = all[0].id;
    Some((cx.add(Scan::new(table.clone(), all.into()), []), time))
}

/// The same rows, as a table.
fn ended(g: &Generator<'_>, stream: Plan) -> Plan {
    g.cx().add(Limit::new([].into(), 0, Some(100)), [stream])
}

fn aggregate(g: &mut Generator<'_>) -> Option<(Aggregate, Plan, ColumnId)> {
    let (input, time) = stream(g)?;
    let other = g.choose(&g.outputs(input))?;
    let mut calls = vec![(
        columns(g.cx()).fresh("n", DataType::BigInt),
        AggregateCall::count_rows(),
    )];
    let arg = g.expression(&g.outputs(input));
    let least = check::aggregate(AggregateFunction::Min, vec![arg]).ok()?;
    calls.push((columns(g.cx()).fresh("least", least.data_type), least));
    let keys = [time, other].into_iter().collect();
    Some((Aggregate::new(keys, calls.into()), input, time))
}

fn join(g: &mut Generator<'_>) -> Option<(Join, [Plan; 2], [ColumnId; 2])> {
    use JoinKind::{Anti, Full, Inner, Left, Right, Semi, Single};
    let [(left, a), (right, b)] = [stream(g)?, stream(g)?];
    let mut on = g
        .join_condition(&g.outputs(left), &g.outputs(right))
        .to_vec();
    on.truncate(g.below(2));
    for ops in [
        [CompareOp::Lt, CompareOp::LtEq],
        [CompareOp::Gt, CompareOp::GtEq],
    ] {
        let [a, b] = [a, b].map(|id| columns(g.cx()).expr(id));
        let days = g.below(3) as i32 * if ops[0] == CompareOp::Lt { 1 } else { -1 };
        let shift = Expr::literal(Interval::new(0, days, 0));
        let bound = check::arithmetic(ArithmeticOp::Add, b, shift).ok()?;
        on.push(Expr::compare(g.choose(&ops)?, a, bound));
    }
    let kind = g.choose(&[Inner, Left, Right, Full, Semi, Anti, Single])?;
    Some((
        Join::new(kind, on.into_iter().collect()),
        [left, right],
        [a, b],
    ))
}

/// A verifier whose plans suit `rule`, one of the [`RULES`](crate::RULES).
pub fn verifier(rule: &Rule) -> Verifier {
    let table = Table::builder("ticks").required_column("t", DataType::Timestamp);
    // With fewer columns, there would not be enough different scans.
    let table = (1..10)
        .fold(table, |table, at| {
            table.column(&format!("k{at}"), DataType::Integer)
        })
        .order([(0, Direction::ASCENDING)]);
    let verifier = Verifier::new()
        .with_table(table.build().expect("the table is valid"))
        .with_planner(|| crate::extend_planner(rules::planner()).provider(ticks))
        .with_executor(crate::extend_executor(Executor::new()));
    with_logical_operator(verifier.clone(), rule)
        .unwrap_or_else(|| with_standard_operators(verifier))
}

/// For the rewrites. Each side of one is run by other code: the standard executor's, and that for streams.
fn with_standard_operators(verifier: Verifier) -> Verifier {
    verifier
        .with_generator::<Aggregate>(|g| aggregate(g).map(|own| g.cx().add(own.0, [own.1])))
        .with_generator::<Join>(|g| join(g).map(|own| g.cx().add(own.0, own.1)))
        .with_generator::<Join>(|g| {
            let (own, mut inputs, _) = join(g)?;
            let side = g.below(2);
            inputs[side] = ended(g, inputs[side]);
            Some(g.cx().add(own, inputs))
        })
        .with_generator::<Union>(|g| {
            let (input, _) = stream(g)?;
            let filter = Filter::new(g.predicate(&g.outputs(input)));
            let other = g.cx().add(filter, [input]);
            let other = if g.one_in(2) { ended(g, other) } else { other };
            let union = Union::new(!g.one_in(4), g.outputs(input).into());
            Some(g.cx().add(union, [input, other]))
        })
}

/// Generates the operator that `rule` implements, if it implements one.
fn with_logical_operator(verifier: Verifier, rule: &Rule) -> Option<Verifier> {
    Some(match rule {
        _ if *rule == STREAM_SCAN => verifier.with_generator::<EndlessScan>(|g| {
            let scan = g.cx().get::<Scan>(stream(g)?.0)?;
            let watermark = Watermark::new(0, Duration::ZERO);
            Some(g.cx().add(
                EndlessScan::new(scan.table.clone(), scan.columns.clone(), watermark),
                [],
            ))
        }),
        _ if *rule == STREAM_HOP => verifier.with_generator::<Hop>(|g| {
            let ((input, time), start) = (
                stream(g)?,
                columns(g.cx()).fresh("start", DataType::Timestamp),
            );
            Some(g.cx().add(Hop::new(time, days(1), days(3), start), [input]))
        }),
        _ if *rule == STREAM_AGGREGATE => verifier.with_generator::<TimedAggregate>(|g| {
            let (own, input, time) = aggregate(g)?;
            Some(g.cx().add(
                TimedAggregate::new(own.keys, own.calls, [time].into()),
                [input],
            ))
        }),
        _ if *rule == STREAM_SESSIONS => verifier.with_generator::<Sessions>(|g| {
            let (own, input, time) = aggregate(g)?;
            Some(
                g.cx()
                    .add(Sessions::new(own.keys, own.calls, time, days(2)), [input]),
            )
        }),
        _ if *rule == STREAM_TABLE_JOIN => verifier.with_generator::<TableJoin>(|g| {
            let (own, inputs, _) = join(g)?;
            Some(
                g.cx()
                    .add(TableJoin::new(JoinKind::Left, own.on, true), inputs),
            )
        }),
        _ if *rule == STREAM_JOIN => verifier.with_generator::<TimedJoin>(|g| {
            let (own, inputs, [a, b]) = join(g)?;
            Some(g.cx().add(TimedJoin::new(own.kind, own.on, a, b), inputs))
        }),
        _ if *rule == STREAM_UNION => verifier.with_generator::<Interleave>(|g| {
            let (input, _) = stream(g)?;
            Some(g.cx().add(
                Interleave::new(true, g.outputs(input).into(), 2),
                [input, input],
            ))
        }),
        _ if *rule == STREAM_SORT => verifier.with_generator::<Reorder>(|g| {
            let (input, time) = stream(g)?;
            Some(
                g.cx()
                    .add(Reorder::new([SortKey::ascending(time)].into()), [input]),
            )
        }),
        _ => return None,
    })
}
