//! What is rewritten, and what must not be.

use std::time::Duration;

use ruleplan_substrait::{BuildSide, Optimizer};
use rules::catalog::{Schema, Table};
use rules::scalar::DataType;
use serde_json::{Value, json};

use crate::plans::*;

fn outlined(rel: Value, width: usize) -> String {
    outline(&optimized(&plan(rel, width)))
}

fn quotient_test(position: i64) -> Value {
    call("gt", &[call("divide", &[int(10), field(position)]), int(1)])
}

#[test]
fn the_columns_keep_their_order_when_the_sides_change() {
    let result = optimized(&plan(product(), 4));
    assert_eq!(outline(&result), "inner[$0 = $2](b, a)");
    let top = &root(&result)["project"];
    assert_eq!(top["expressions"], json!([2, 3, 0, 1].map(field)));
    assert_eq!(top["common"]["emit"]["outputMapping"], json!([4, 5, 6, 7]));
    assert_eq!(
        result["relations"][0]["root"]["names"],
        json!(["out0", "out1", "out2", "out3"])
    );
}

#[test]
fn the_build_side_is_a_choice() {
    let optimizer = Optimizer::default().with_build_side(BuildSide::Left);
    assert_eq!(
        outline(&parsed(&run(&optimizer, &plan(product(), 4)))),
        "inner[$0 = $2](a, b)"
    );
}

#[test]
fn a_guess_turns_no_join_round() {
    for (left, right) in [(0, 10), (10, 0), (0, 0)] {
        let rel = filter(cross(read("a", left), read("b", right)), equal(0, 2));
        assert_eq!(outlined(rel, 4), "inner[$0 = $2](a, b)");
    }
}

#[test]
fn an_outer_join_keeps_its_sides() {
    for (kind, sizes) in [
        ("LEFT", [1, 1000]),
        ("RIGHT", [1000, 1]),
        ("OUTER", [1, 1000]),
    ] {
        let rel = join(kind, read("a", sizes[0]), read("b", sizes[1]), equal(0, 2));
        assert!(
            !run(&Optimizer::default(), &plan(rel, 4)).is_changed,
            "{kind}"
        );
    }
}

#[test]
fn written_joins_are_reordered_only_by_known_sizes() {
    let chain = |[a, b, c]: [u32; 3]| {
        let first = join("INNER", read("a", a), read("b", b), equal(0, 2));
        let joined = join("INNER", first, read("c", c), equal(3, 4));
        outlined(filter(joined, call("equal", &[field(5), int(7)])), 6)
    };
    assert_eq!(
        chain([0, 0, 0]),
        "inner[$3 = $4](inner[$0 = $2](a, b), filter[$1 = 7](c))"
    );
    assert_eq!(
        chain([1_000_000; 3]),
        "inner[$0 = $2](a, inner[$1 = $2](b, filter[$1 = 7](c)))"
    );
}

#[test]
fn a_cross_product_is_ordered_away() {
    let all = cross(cross(read("a", 0), read("b", 0)), read("c", 0));
    let outline = outlined(filter(all, call("and", &[equal(0, 4), equal(2, 5)])), 6);
    assert!(
        !outline.contains("cross") && outline.matches("inner").count() == 2,
        "{outline}"
    );
}

#[test]
fn a_catalog_outranks_hints_and_its_keys_are_not_trusted() {
    let table = |name, rows| {
        let columns = Table::builder(name)
            .column("V", DataType::BigInt)
            .column("K", DataType::BigInt);
        columns.primary_key([1]).rows(rows).build().unwrap()
    };
    let catalog = Schema::default()
        .with_table(table("a", 1e6))
        .with_table(table("b", 5.0));
    let run = |rel| {
        Optimizer::default()
            .optimize(plan(rel, 4).to_string().as_bytes(), Some(&catalog))
            .unwrap()
    };
    assert_eq!(outline(&parsed(&run(product()))), "inner[$0 = $2](a, b)");
    let self_join = join("INNER", read("a", 0), read("a", 0), equal(0, 2));
    assert_eq!(outline(&parsed(&run(self_join))), "inner[$0 = $2](a, a)");
    assert_eq!(
        run(cross(read("a", 0), read("z", 0))).notes,
        ["the catalog has no table z"]
    );
}

#[test]
fn a_read_is_narrowed_and_keeps_its_filter() {
    let mut table = read("a", 0);
    table["read"]["filter"] = call("gt", &[field(0), int(3)]);
    let result = optimized(&plan(project(table.clone(), &[field(1)], &[2]), 1));
    let read = &root(&result)["read"];
    assert_eq!(
        read["projection"]["select"]["structItems"],
        json!([{"field": 1}])
    );
    assert_eq!(read["filter"], table["read"]["filter"]);
    // A host that repeats the filter may apply the read's only in part.
    let repeated = filter(table.clone(), table["read"]["filter"].clone());
    assert_eq!(
        outlined(project(repeated, &[field(1)], &[2]), 1),
        "filter[$0 > 3](a)"
    );
}

#[test]
fn a_condition_that_may_fail_sees_no_more_rows() {
    let joined = join("INNER", read("a", 0), read("b", 0), equal(0, 2));
    let both = call("and", &[quotient_test(1), call("gt", &[field(3), int(7)])]);
    assert_eq!(
        outlined(filter(joined, both), 4),
        "filter[divide(10, $1) > 1](inner[$0 = $2](a, filter[$1 > 7](b)))"
    );
}

#[test]
fn a_guard_stays_below_what_it_guards() {
    let guarded = filter(
        filter(product(), call(FOREIGN, &[field(1), int(0)])),
        quotient_test(1),
    );
    assert_eq!(
        outlined(guarded, 4),
        "filter[divide(10, $3) > 1](filter[foreign($3, 0)](inner[$0 = $2](b, a)))"
    );
    let guarded = filter(
        filter(read("a", 0), call("gt", &[field(1), int(0)])),
        quotient_test(1),
    );
    assert_eq!(
        outlined(guarded, 2),
        "filter[divide(10, $1) > 1](filter[$1 > 0](a))"
    );
}

#[test]
fn a_guard_is_neither_dropped_nor_folded_into_what_it_guards() {
    let nullable = read("a", 0).to_string().replace("REQUIRED", "NULLABLE");
    let known = filter(serde_json::from_str(&nullable).unwrap(), equal(0, 0));
    let test = call("gt", &[field(0), call("divide", &[int(10), field(1)])]);
    assert_eq!(
        outlined(filter(known, test), 2),
        "filter[$0 > divide(10, $1)](filter[is_not_null($0)](a))"
    );

    let zero = filter(read("a", 0), call("equal", &[field(1), int(0)]));
    assert_eq!(
        outlined(filter(zero, quotient_test(1)), 2),
        "filter[divide(10, $1) > 1](filter[$1 = 0](a))"
    );
    let zero = project(read("a", 0), &[int(0)], &[0, 2]);
    assert!(
        !run(
            &Optimizer::default(),
            &plan(filter(zero, quotient_test(1)), 2)
        )
        .is_changed
    );
}

#[test]
fn an_item_that_may_fail_is_not_computed_early_for_a_filter() {
    let computed = project(product(), &[call("divide", &[int(10), field(1)])], &[4]);
    assert_eq!(
        outlined(filter(computed, call("gt", &[field(0), int(1)])), 1),
        "filter[$0 > 1](project[divide(10, $2)](inner[$0 = $1](b, a)))"
    );
}

#[test]
fn an_unknown_function_is_called_once_for_a_column_that_is_read_twice() {
    let computed = project(product(), &[call(FOREIGN, &[field(0), field(1)])], &[4, 4]);
    let twice = project(
        computed,
        &[call(FOREIGN, &[field(0), field(1)])],
        &[0, 1, 2],
    );
    assert_eq!(outlined(twice, 3).matches("foreign").count(), 2);
}

#[test]
fn a_column_stays_nullable_when_its_join_becomes_inner() {
    let joined = join("LEFT", read("a", 0), read("b", 0), equal(0, 2));
    let result = optimized(&plan(filter(joined, call("gt", &[field(3), int(7)])), 4));
    assert_eq!(
        outline(&result),
        "project[$0, $1, cast($2), cast($3)](inner[$0 = $2](a, filter[$1 > 7](b)))"
    );
    assert!(contains(
        &result,
        &json!({"i32": {"nullability": "NULLABILITY_NULLABLE"}})
    ));
}

#[test]
fn floats_are_not_taken_for_ordered() {
    let rel = filter(
        read("a", 0),
        call("not", &[call("gt", &[field(0), field(1)])]),
    );
    assert_eq!(outlined(rel.clone(), 2), "filter[lte($0, $1)](a)");
    let floats = serde_json::from_str(&rel.to_string().replace("i32", "fp64")).unwrap();
    assert_eq!(outlined(floats, 2), "filter[not($0 > $1)](a)");
}

#[test]
fn a_subquery_is_optimized_and_follows_the_fields_that_it_reads() {
    let mut outer = field(1);
    outer["selection"]
        .as_object_mut()
        .unwrap()
        .remove("rootReference");
    outer["selection"]["outerReference"] = json!({"stepsOut": 1});
    let tuples = filter(product(), call("gt", &[field(1), outer]));
    let exists = json!({"subquery": {"setPredicate": {"predicateOp": "PREDICATE_OP_EXISTS", "tuples": tuples}}});
    assert_eq!(
        outlined(filter(product(), exists), 4),
        "filter[exists(filter[$3 > outer $3](inner[$0 = $2](b, a)))](inner[$0 = $2](b, a))"
    );
}

#[test]
fn a_contradiction_reads_nothing() {
    let never = call(
        "and",
        &[
            call("gt", &[field(0), int(5)]),
            call("gt", &[int(2), field(0)]),
        ],
    );
    let result = optimized(&plan(filter(read("a", 0), never), 2));
    let (found, written) = (&root(&result)["read"], &read("a", 0)["read"]);
    assert_eq!(found["virtualTable"], json!({}));
    assert_eq!(
        found["baseSchema"]["struct"]["types"],
        written["baseSchema"]["struct"]["types"]
    );
}

#[test]
fn without_time_the_plan_stays() {
    let result = run(
        &Optimizer::default().with_time_limit(Duration::ZERO),
        &plan(product(), 4),
    );
    assert!(
        !result.is_changed && result.notes[0].contains("time limit"),
        "{:?}",
        result.notes
    );
}

#[test]
fn datafusions_repeated_names_stay_on_their_tables() {
    for (other, is_changed) in [("b", true), ("a", false)] {
        let mut plan = plan(filter(cross(read("a", 0), read(other, 0)), equal(0, 2)), 4);
        plan["relations"][0]["root"]["names"] = json!(["k", "v", "k", "v"]);
        assert!(run(&Optimizer::default(), &plan).is_changed);
        plan["version"] = json!({"producer": "datafusion"});
        assert_eq!(run(&Optimizer::default(), &plan).is_changed, is_changed);
    }
}
