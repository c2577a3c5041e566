//! Limits whose counts are known only when they run, as in `LIMIT $1`.

use planner_runtime::{Cx, Delivers, Node, Providers, RowShare, Stream, Streaming};

use crate::ColumnSet;
use crate::algebra::{InputNeeds, NeededColumns, ReadColumns, SortOrder};
use crate::cost::{OwnWork, Work};
use crate::estimate::RowCount;
use crate::physical::ordered_in_place;
use crate::print::{self, Labels};
use crate::properties::{EffectSet, Effects};
use crate::scalar::Expr;

rule_macros::include_rules!("paging.rules");

/// Such a count is mostly that of a page.
const USUAL_COUNT: f64 = 100.0;

/// The rows that it is expected to skip, and to keep.
fn counts(cx: &Cx, limit: &Node<'_, ComputedLimit>) -> [f64; 2] {
    let count = |expr: &Expr, if_null: f64| match expr.as_literal() {
        Some(value) => value.to_f64().map_or(if_null, |count| count.max(0.0)),
        None => USUAL_COUNT,
    };
    let rows = cx.ask(limit.input(0), RowCount);
    let skipped = count(&limit.offset, 0.0).min(rows / 2.0);
    [skipped, count(&limit.fetch, rows).min(rows - skipped)]
}

fn share_read(cx: &Cx, limit: &Node<'_, ComputedLimit>) -> RowShare {
    let [skipped, kept] = counts(cx, limit);
    RowShare::new((skipped + kept) / cx.ask(limit.input(0), RowCount))
}

pub(crate) fn register_algebra(providers: &mut Providers) {
    providers
        .on::<ReadColumns, ComputedLimit>(|_, limit, _| {
            let counts = [limit.offset.columns(), limit.fetch.columns()];
            ColumnSet::union_of(counts).union(&limit.order.columns())
        })
        .on::<NeededColumns, ComputedLimit>(|_, limit, ask| {
            InputNeeds::AtLeast(ask.0.union(&limit.order.columns()))
        })
        .on::<Effects, ComputedLimit>(|cx, limit, _| {
            let own = EffectSet {
                volatile: limit.offset.is_volatile() || limit.fetch.is_volatile(),
                may_fail: true,
                arbitrary: true,
                chooses_spelling: true,
            };
            own | cx.ask(limit.input(0), Effects)
        });
    print::describe::<ComputedLimit>(providers, |cx, limit| {
        let count = |word: &str, expr: &Expr| match expr.as_literal() {
            Some(value) if value.is_null() => String::new(),
            _ => format!("{word}{}", expr.display(&Labels(cx))),
        };
        let mut parts = vec![count("", &limit.fetch), count("offset ", &limit.offset)];
        if !limit.order.is_empty() {
            parts.push(format!("order by {}", print::order(cx, &limit.order)));
        }
        parts
    });
}

pub(crate) fn register(providers: &mut Providers) {
    providers
        .on::<RowCount, ComputedLimit>(|cx, limit, _| counts(cx, &limit)[1])
        .on::<OwnWork, ComputedLimit>(|cx, limit, _| {
            let [skipped, kept] = counts(cx, &limit);
            Work::new(kept, skipped + kept)
        })
        .on::<Streaming, RowComputedLimit>(|_, _, _| Stream::ROW_BY_ROW)
        .on::<Delivers, RowComputedLimit>(|cx, limit, _| {
            ordered_in_place(cx, limit.erased(), &limit.order)
        });
}
