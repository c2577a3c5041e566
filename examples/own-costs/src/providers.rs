//! One provider of each kind. Each knows one thing, and leaves the rest to `ask.delegate()`.

use planner_runtime::{Cost, Cx, OwnCost, Providers};
use rules::algebra::{Join, Scan};
use rules::cost::OwnWork;
use rules::estimate::{DistinctCount, RowCount, Selectivity};
use rules::physical::HashJoin;
use rules::{ColumnSet, columns};

use crate::site::tables;

fn names(cx: &Cx, set: &ColumnSet, name: &str) -> bool {
    set.iter().any(|id| *columns(cx).name(id) == *name)
}

/// The users that the query picks are the ones who visit most.
pub fn row_count(providers: &mut Providers) {
    providers.on::<RowCount, Join>(|cx, join, ask| {
        match tables(cx, join.plan()) == ["users", "visits"] {
            true => 19_000.0,
            false => ask.delegate(),
        }
    });
}

/// Most visits were to pages that have since been deleted.
pub fn selectivity(providers: &mut Providers) {
    providers.on::<Selectivity, Join>(|cx, _, ask| match names(cx, ask.0.columns(), "page_id") {
        true => ask.delegate() / 50.0,
        false => ask.delegate(),
    });
}

/// The same fact, as a sketch of the column would tell it.
pub fn distinct_count(providers: &mut Providers) {
    providers.on::<DistinctCount, Scan>(|cx, _, ask| {
        match ask.0.len() == 1 && names(cx, &ask.0, "page_id") {
            true => 10_000.0,
            false => ask.delegate(),
        }
    });
}

/// User ids are encrypted, so each row that is matched by one takes more steps.
pub fn own_work(providers: &mut Providers) {
    providers.on::<OwnWork, HashJoin>(|cx, join, ask| {
        let mut work = ask.delegate();
        if names(cx, join.on.columns(), "user_id") {
            let inputs = join.inputs().iter();
            work.cpu += inputs
                .map(|&input| 20.0 * cx.ask(input, RowCount))
                .sum::<f64>();
        }
        work
    });
}

/// Each row in which a visit meets personal data is written to an audit log, for a fee.
pub fn own_cost(providers: &mut Providers) {
    providers.on::<OwnCost, HashJoin>(|cx, join, ask| {
        match names(cx, join.on.columns(), "user_id") {
            true => ask.delegate() + Cost::new(100.0 * cx.ask(join.plan(), RowCount)),
            false => ask.delegate(),
        }
    });
}
