//! Traits, conventions and several results, in a cost-based search.

use planner_runtime::{Cost, Cx, Delivers, OwnCost, Plan, Planner, Program, Providers, Traits};

use crate::algebra::*;
use crate::show;

rule_macros::rules! {
    use crate::algebra;

    physical LocalScan: Scan in Local
    physical IndexScan: Scan in Local { key: Key }
    physical RemoteScan: Scan in Remote(database) { database: Database }
    physical LocalFilter: Filter in Local passes Order
    physical MergeJoin: Join in Local { key: Key }
    physical Sort(input) in Local { key: Key }
    physical Fetch(input) in Local

    implement local_scan: Scan() { table: table @ ("a" | "b") } => LocalScan() { table }
    implement index_scan: Scan() { table: table @ "a" } for key in indexes() => IndexScan() { table, key }
    implement remote_scan: s @ Scan() { table: "far" }
        => RemoteScan() { database: Database(1), ..s } | RemoteScan() { database: Database(2), ..s }
    implement local_filter: Filter(x) { predicate } => LocalFilter(x) { predicate }
    implement merge_join: Join(l has Order(key), r) { kind } => MergeJoin(l, r as Local + Order(key)) { kind, key }
    enforce sort: x needs Order(key) => Sort(x) { key }
    enforce fetch: x needs Local => Fetch(x as Remote)

    #[allow(no_implementation)]
    program top_down { volcano top_down { self } }
    #[allow(no_implementation)]
    program iterative { volcano iterative { self } }
}

mod more {
    rule_macros::rules! {
        use crate::physical;

        #[prune]
        rewrite move_away: Scan() { table: "b" } => Scan() { table: "far" }

        program pruning { include top_down  extend volcano { move_away } }
        program converting { hep depth_first { local_scan } hep converters { sort } }
    }
}

fn indexes(_: &Cx) -> [Key; 2] {
    [Key(1), Key(2)]
}

fn model(providers: &mut Providers) {
    providers
        .on_any::<OwnCost>(|_, _, _| Cost::new(1.0))
        .on::<OwnCost, IndexScan>(|_, scan, _| Cost::new(5.0 - f64::from(scan.key.0)))
        .on::<OwnCost, RemoteScan>(|_, scan, _| Cost::new(5.0 - f64::from(scan.database.0)))
        .on::<OwnCost, Sort>(|_, _, _| Cost::new(10.0))
        .on::<Delivers, IndexScan>(|cx, scan, _| Traits::of::<Order>(cx, &scan.key))
        .on::<Delivers, Sort>(|cx, sort, _| Traits::of::<Order>(cx, &sort.key));
}

fn planned(program: impl Into<Program>, order: Option<u8>, build: impl Fn(&Cx) -> Plan) -> String {
    let planner = Planner::builder(program).provider(model).build().unwrap();
    let mut cx = planner.context();
    let (plan, local) = (build(&cx), Traits::of::<Local>(&cx, &()));
    let required = order.map_or(local, |key| local.with::<Order>(&cx, &Key(key)));
    let best = planner.run(&mut cx, plan, required).unwrap().plan();
    show(&cx, best)
}

/// The best local plan, which both drivers must agree on.
fn best(order: Option<u8>, build: impl Fn(&Cx) -> Plan) -> String {
    let [first, second] = [&TOP_DOWN, &ITERATIVE].map(|program| planned(program, order, &build));
    assert_eq!(first, second);
    first
}

#[test]
fn for_gives_an_alternative_an_item_and_passes_hands_the_order_down() {
    let filtered = |cx: &Cx| filter(cx, &[1], scan(cx, "a"));
    assert_eq!(best(None, filtered), "LocalFilter{[1]}(LocalScan{a})");
    assert_eq!(
        best(Some(1), filtered),
        "LocalFilter{[1]}(IndexScan{a Key(1)})"
    );
}

#[test]
fn enforcers_sort_and_convert_from_any_value_of_a_convention() {
    assert_eq!(
        best(Some(3), |cx| scan(cx, "b")),
        "Sort{Key(3)}(LocalScan{b})"
    );
    assert_eq!(
        best(None, |cx| scan(cx, "far")),
        "Fetch(RemoteScan{far Database(2)})"
    );
}

#[test]
fn a_subset_operand_binds_each_order_that_the_input_delivers() {
    let plan = best(None, |cx| join(cx, JoinKind::Inner));
    assert_eq!(
        plan,
        "MergeJoin{Inner Key(2)}(IndexScan{a Key(2)} Sort{Key(2)}(LocalScan{b}))"
    );
}

#[test]
fn a_pruned_node_is_not_implemented_although_it_would_be_cheaper() {
    assert_eq!(
        planned(&more::PRUNING, None, |cx| scan(cx, "b")),
        "Fetch(RemoteScan{far Database(2)})"
    );
}

#[test]
fn a_hep_step_may_run_converters() {
    assert_eq!(
        planned(&more::CONVERTING, Some(3), |cx| scan(cx, "b")),
        "Sort{Key(3)}(LocalScan{b})"
    );
}
