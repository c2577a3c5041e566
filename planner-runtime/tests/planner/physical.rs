//! Enforcers, converters, pass-through and derivation.

use planner_runtime::{
    Cx, Derive, DeriveMode, DeriveTogether, Derives, Node, Plan, Program, Providers, Traits,
};

use crate::harness::*;
use crate::toy::{self, Keys, MergePair, Order, Partitioning, RowPair, Script, Spread};

#[test]
fn a_request_passes_through_to_where_it_is_cheapest() {
    each_search("", |search| {
        let script = Script {
            orders: vec![("a", "xy")],
            ..Script::default()
        };
        assert_eq!(
            run_sorted(search, script, "F(G(a))", "x").plan(),
            "RowOp:F(RowOp:G(RowLeaf:a:xy))"
        );
    });
}

#[test]
fn conventions_are_converted_along_a_chain() {
    let names = "disk_leaf row_op pivot unpivot load sort";
    let hep_only = Program::new()
        .then(hep(names))
        .then(hep(names).converters());
    for builder in DRIVERS
        .map(|driver| volcano(driver, names))
        .into_iter()
        .chain([planner(hep_only)])
    {
        assert_eq!(
            run_sorted(builder, Script::default(), "F(a)", "").plan(),
            "RowOp:F(Pivot(Load(DiskLeaf:a)))"
        );
    }
}

#[test]
fn enforcers_stack_so_that_none_destroys_the_work_of_another() {
    let names = "row_leaf sort shuffle";
    let hep_only = Program::new()
        .then(hep(names))
        .then(hep(names).converters());
    for builder in DRIVERS
        .map(|driver| volcano(driver, names))
        .into_iter()
        .chain([planner(hep_only)])
    {
        let script = Script {
            orders: vec![("a", "x")],
            costs: vec![("RowLeaf:a", cost(2))],
            ..Script::default()
        };
        let report = run_prepared(builder, script, |cx| {
            (
                toy::parse(cx, "a", &[]),
                sorted_rows(cx, "x").with::<Spread>(cx, &Partitioning(3)),
            )
        });
        assert_eq!(report.plan(), "Sort:x(Shuffle:3(RowLeaf:a:x))");
    }
}

#[test]
fn hep_refuses_to_return_a_plan_whose_requests_are_unmet() {
    let script = Script {
        merges: vec![("J", "x", "x")],
        ..Script::default()
    };
    let report = run_sorted(planner(hep("merge_pair row_leaf")), script, "J(a, b)", "");
    assert_eq!(
        report.error(),
        "no plan: no rule gives `RowLeaf:a` the traits Row + Order(x)"
    );
}

#[test]
fn each_requirement_gets_one_conversion_and_derived_variants_none() {
    each_search("spread_op shuffle pivot", |search| {
        // `Spread` asks for eight partitionings. The ordered leaf makes `F` derive a variant.
        let script = Script {
            orders: vec![("b", "x")],
            ..Script::default()
        };
        let report = run(search, script, "J(Spread(a), F(b))");
        assert_eq!(report.members("RowOp:F"), 2, "{}", report.log.memo);
        assert!(report.members("Shuffle") <= 8, "{}", report.log.memo);
        assert_eq!((report.members("Sort"), report.members("Pivot")), (0, 0));
    });
    let search = volcano(
        planner_runtime::Driver::Iterative,
        "row_leaf spread_op shuffle",
    );
    assert_eq!(
        run(search, Script::default(), "Spread(a)").members("Shuffle"),
        8
    );
}

fn merging_on(cx: &Cx, pair: Node<'_, RowPair>, traits: Traits) -> Option<Plan> {
    let keys: &Keys = traits.get::<Order>(cx)?;
    let inputs = pair
        .inputs()
        .iter()
        .map(|input| input.requiring(Traits::of::<Order>(cx, keys)));
    Some(cx.add(MergePair::new(pair.name.clone(), keys.clone()), inputs))
}

#[test]
fn each_derive_mode_consults_its_own_inputs() {
    let modes = [
        (DeriveMode::First, "x"),
        (DeriveMode::Last, "y"),
        (DeriveMode::Each, "x y"),
        (DeriveMode::Together, "y"),
        (DeriveMode::Never, ""),
    ];
    for (mode, wanted) in modes {
        let hooks = move |providers: &mut Providers| {
            providers
                .on::<Derives, RowPair>(move |_, _, _| mode)
                .on::<Derive, RowPair>(|cx, pair, offer| merging_on(cx, pair, offer.traits))
                .on::<DeriveTogether, RowPair>(|cx, pair, offers| {
                    let right = offers.inputs[1]
                        .iter()
                        .filter(|_| !offers.inputs[0].is_empty());
                    right
                        .filter_map(|&traits| merging_on(cx, pair, traits))
                        .collect()
                });
        };
        each_search("", |search| {
            let costs = vec![("RowPair:J", cost(9))];
            let script = Script {
                orders: vec![("a", "x"), ("b", "y")],
                costs,
                ..Script::default()
            };
            let report = run(search.provider(hooks), script, "J(F(a), b)");
            let derived = ["x", "y"]
                .into_iter()
                .filter(|keys| report.members(&format!("MergePair:J:{keys}")) == 1);
            assert_eq!(derived.collect::<Vec<_>>().join(" "), wanted, "{mode:?}");
            assert_eq!(
                report.cost(),
                if wanted.is_empty() { 12.0 } else { 5.0 },
                "{mode:?}"
            );
        });
    }
}
