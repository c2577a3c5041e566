//! The operators for streams, and the rules that make them.

use planner_runtime::{Cx, Hep, MatchOrder, Pass, Plan, PlannerBuilder, Program, Providers};
use rules::algebra::{ColumnList, Filter, Join, JoinKind, OutputColumns, Project, Scan, SortOrder};
use rules::estimate::RowCount;
use rules::ordered::JoinBound;
use rules::physical::JoinKey;
use rules::properties::Effects;
use rules::rewrite::{NORMALIZE, limit};
use rules::scalar::{Conjuncts, Expr};
use rules::{ColumnId, ColumnSet};

use crate::metadata::clock_of;
use crate::refusal::check_streams;
use crate::{EventTime, IsStream, Monotonic, Span, Watermark};

rule_macros::include_rules!("operators.rules");

/// Makes a planner with the standard program one for queries of streams.
pub fn extend_planner(planner: PlannerBuilder) -> PlannerBuilder {
    let with_streams = |standard: Program| {
        // A limit that moved into a union would make its inputs take turns.
        Program::from(Hep::new(NORMALIZE.clone().without(&limit::RULES)))
            .then(Hep::new(&STREAMING).order(MatchOrder::BottomUp))
            .then(Pass::new("check_streams", check_streams).required())
            .then(standard.searching(RULES.clone().without(&STREAMING)))
    };
    planner.provider(providers).program(with_streams)
}

fn providers(providers: &mut Providers) {
    providers
        .on::<Effects, EndlessScan>(|_, _, ask| {
            // That keeps a repeated subplan from being shared, which would store all its rows.
            let mut effects = ask.delegate();
            effects.volatile = true;
            effects
        })
        .on::<OutputColumns, Hop>(|_, hop, ask| ask.delegate().union(&ColumnSet::single(hop.start)))
        .on::<RowCount, Hop>(|_, hop, ask| ask.delegate() * hop.size.0 as f64 / hop.slide.0 as f64)
        .on::<Monotonic, Scan>(|cx, scan, ask| {
            let watermark = cx.ask(scan.plan(), EventTime);
            watermark.is_some_and(|own| scan.columns.id_at(own.position) == Some(ask.0))
        })
        .on::<Monotonic, Filter>(|cx, filter, ask| cx.ask(filter.input(0), **ask))
        .on::<Monotonic, Project>(|cx, project, ask| {
            let item = project.items.definition(ask.0);
            item.is_some_and(|own| clock_of(cx, own, project.input(0)).is_some())
        })
        .on::<Monotonic, Hop>(|cx, hop, ask| {
            let column = if ask.0 == hop.start { hop.time } else { ask.0 };
            cx.ask(hop.input(0), Monotonic(column))
        })
        .on::<Monotonic, TimedAggregate>(|_, own, ask| own.clocks.first() == Some(&ask.0))
        .on::<Monotonic, Reorder>(|cx, sort, ask| {
            let is_first = sort.order.first().is_some_and(|key| key.column == ask.0);
            is_first && cx.ask(sort.input(0), **ask)
        })
        .on::<Monotonic, TableJoin>(|cx, join, ask| {
            cx.ask(join.input(usize::from(!join.stream_is_left)), **ask)
        })
        .on::<Monotonic, TimedJoin>(|_, join, ask| {
            let times = [join.left_time, join.right_time];
            (0..2).any(|side| times[side] == ask.0 && !is_padded(&join, side))
        })
        .on::<Monotonic, Interleave>(|cx, union, ask| {
            // The rows of a table all come first, but may be NULL.
            union.inputs().iter().all(|input| cx.ask(*input, **ask))
        });
}

/// Whether a join can output NULLs in place of a row of this input.
pub(crate) fn is_padded(join: &Join, side: usize) -> bool {
    match join.kind {
        JoinKind::Full => true,
        JoinKind::Right => side == 0,
        JoinKind::Left | JoinKind::Single => side == 1,
        JoinKind::Inner | JoinKind::Semi | JoinKind::Anti => false,
    }
}

/// A condition of a join by which `other`, of the other input, is at most `own`.
pub(crate) struct Deadline<'a> {
    pub own: &'a Expr,
    pub other: &'a Expr,
    /// The monotonic column with which `own` rises.
    pub time: ColumnId,
}

/// The first deadline that `on` sets for the rows of the input at `side`.
pub(crate) fn deadline<'a>(
    cx: &Cx,
    on: &'a Conjuncts,
    inputs: [Plan; 2],
    side: usize,
) -> Option<Deadline<'a>> {
    let [left, right] = inputs.map(|input| cx.ask(input, OutputColumns));
    on.iter().find_map(|condition| {
        let bound = JoinBound::of(condition, &left, &right);
        let bound = bound.filter(|own| own.right_is_less == (side == 0));
        let key = || JoinKey::of(condition, &left, &right).map(|key| [key.left, key.right]);
        let sides = bound.map(|own| [own.left, own.right]).or_else(key)?;
        let (own, other) = (sides[side], sides[1 - side]);
        clock_of(cx, other, inputs[1 - side])?;
        let time = clock_of(cx, own, inputs[side])?;
        Some(Deadline { own, other, time })
    })
}

fn bounded_times(
    cx: &Cx,
    on: &Conjuncts,
    left: &Plan,
    right: &Plan,
) -> Option<(ColumnId, ColumnId)> {
    let time = |side| Some(deadline(cx, on, [*left, *right], side)?.time);
    time(0).zip(time(1))
}

fn watermark(cx: &Cx, scan: &Plan) -> Option<Watermark> {
    cx.ask(*scan, EventTime)
}

fn is_stream(cx: &Cx, plan: &Plan) -> bool {
    cx.ask(*plan, IsStream)
}

fn count_streams(cx: &Cx, plans: &[Plan]) -> usize {
    plans.iter().filter(|plan| is_stream(cx, plan)).count()
}

/// The monotonic keys, if there are any.
fn clocks(cx: &Cx, keys: &ColumnSet, input: &Plan) -> Option<ColumnList> {
    let monotonic = keys.iter().filter(|key| cx.ask(*input, Monotonic(*key)));
    Some(monotonic.collect::<ColumnList>()).filter(|clocks| !clocks.is_empty())
}
