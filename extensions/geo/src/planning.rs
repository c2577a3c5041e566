//! Where the spatial rules run, and what their operators cost.

use planner_runtime::{Cx, Plan, PlannerBuilder, Providers};
use rules::algebra::{Filter, Join, ReadColumns, Scan};
use rules::cost::{MayFire, OwnWork, Summary, Work};
use rules::estimate::{RowCount, Selectivity};
use rules::rewrite::filter::MERGE_FILTERS;

use crate::nearness::Nearness;
use crate::spatial::{DISTANCE_TO_DWITHIN, RTREE_SCAN, RTreeScan, SPATIAL_JOIN, SpatialJoin};

/// The steps to store a row, as in the standard operators.
const BUILD_STEPS: f64 = 2.5;
/// Those to start a search.
const SEARCH_STEPS: f64 = 3.0;

/// Adds the spatial rules and their costs to a planner that has the standard program.
pub fn extend_planner(planner: PlannerBuilder) -> PlannerBuilder {
    planner.provider(providers).program(|program| {
        program
            .beside(&MERGE_FILTERS, &DISTANCE_TO_DWITHIN)
            .searching([&RTREE_SCAN, &SPATIAL_JOIN])
    })
}

fn providers(providers: &mut Providers) {
    providers
        .on_any::<MayFire>(|cx, root, ask| {
            match [&RTREE_SCAN, &SPATIAL_JOIN].map(MayFire::of).contains(ask) {
                true => has_spatial_condition(cx, root.plan()),
                false => ask.delegate(),
            }
        })
        .on::<ReadColumns, RTreeScan>(|_, scan, ask| {
            let outer = scan.near.columns().difference(&scan.columns.outputs());
            ask.delegate().union(&outer)
        })
        .on::<RowCount, RTreeScan>(|cx, scan, _| {
            let whole = whole_table(cx, &scan);
            cx.ask(whole, RowCount) * cx.ask(whole, Selectivity(scan.near.clone().into()))
        })
        .on::<OwnWork, RTreeScan>(|cx, scan, _| {
            // The tree is made from the table, so all of that is read.
            let table = Summary::of(cx, whole_table(cx, &scan));
            Work::new(cx.ask(scan.plan(), RowCount), table.rows + 1.0).with_io(table.bytes())
        })
        .on::<OwnWork, SpatialJoin>(|cx, join, _| {
            let [output, left, right] =
                [join.plan(), join.input(0), join.input(1)].map(|plan| Summary::of(cx, plan));
            // A node of the tree has about four children.
            let depth = right.rows.max(1.0).log(4.0);
            let building = right.rows * (BUILD_STEPS + depth);
            let searching = left.rows.max(1.0) * (SEARCH_STEPS + depth);
            Work::new(output.rows, building + searching + output.rows)
                .with_startup(building)
                .with_memory(right.bytes())
        });
}

fn whole_table(cx: &Cx, scan: &Scan) -> Plan {
    cx.add(scan.clone(), [])
}

fn has_spatial_condition(cx: &Cx, plan: Plan) -> bool {
    cx.post_order(plan).into_iter().any(|node| {
        let filter = node.get::<Filter>().map(|own| &own.fields().predicate);
        let conditions = filter.or_else(|| node.get::<Join>().map(|own| &own.fields().on));
        conditions.is_some_and(|all| all.iter().any(Nearness::is_spatial))
    })
}
