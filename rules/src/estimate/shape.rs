//! How wide rows are, and what share of the stored ones is left.

use planner_runtime::{Cx, Plan, Providers};

use super::{OriginalShare, RowCount, RowWidth, share};
use crate::algebra::{Filter, Join, JoinKind, Limit, OutputColumns, Union};
use crate::columns;
use crate::scalar::DataType;

/// The most bytes that a string is taken to have on average.
const TEXT_WIDTH: f64 = 32.0;

pub(super) fn register(providers: &mut Providers) {
    let narrowed = |cx: &Cx, plan: Plan, input: Plan| {
        cx.ask(input, OriginalShare) * share(cx.ask(plan, RowCount), cx.ask(input, RowCount))
    };
    providers
        .on::<RowWidth, Filter>(|cx, filter, _| cx.ask(filter.input(0), RowWidth))
        .on::<RowWidth, Join>(|cx, join, _| match join.kind {
            JoinKind::Semi | JoinKind::Anti => cx.ask(join.input(0), RowWidth),
            _ => cx.ask(join.input(0), RowWidth) + cx.ask(join.input(1), RowWidth),
        })
        .on::<OriginalShare, Filter>(move |cx, filter, _| {
            narrowed(cx, filter.plan(), filter.input(0))
        })
        .on::<OriginalShare, Limit>(move |cx, limit, _| narrowed(cx, limit.plan(), limit.input(0)))
        .on::<OriginalShare, Join>(move |cx, join, ask| match join.kind {
            JoinKind::Inner | JoinKind::Full => ask.delegate(),
            JoinKind::Semi | JoinKind::Anti => narrowed(cx, join.plan(), join.input(0)),
            JoinKind::Left | JoinKind::Single => cx.ask(join.input(0), OriginalShare),
            JoinKind::Right => cx.ask(join.input(1), OriginalShare),
        })
        .on::<OriginalShare, Union>(|cx, union, _| {
            let (mut left, mut original) = (0.0, 0.0);
            for &input in union.inputs() {
                let (rows, kept) = (cx.ask(input, RowCount), cx.ask(input, OriginalShare));
                left += rows;
                original += if kept > 0.0 { rows / kept } else { 0.0 };
            }
            share(left, original)
        });
}

pub(super) fn width_of_columns(cx: &Cx, plan: Plan) -> f64 {
    let columns = columns(cx);
    let outputs = cx.ask(plan, OutputColumns);
    outputs
        .iter()
        .fold(0.0, |sum, column| sum + width_of(columns.data_type(column)))
}

fn width_of(data_type: DataType) -> f64 {
    match data_type {
        DataType::Boolean => 1.0,
        DataType::SmallInt => 2.0,
        DataType::Integer | DataType::Date => 4.0,
        DataType::Decimal(_) | DataType::Interval | DataType::Custom(_) => 16.0,
        DataType::Array(_) => TEXT_WIDTH,
        DataType::Text(length) => {
            length.map_or(TEXT_WIDTH, |length| f64::from(length).min(TEXT_WIDTH))
        }
        _ => 8.0,
    }
}
