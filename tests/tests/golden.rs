//! The `.test` files of the standard library. `docs/testing.md` has their format.

mod library;

use planner_runtime::{Program, Rule};
use ruleplan_testkit::{Sql, Suite};
use rules::cluster::{CLUSTER_SEARCH, Cluster, EXCHANGE};
use rules::joins::{JOIN_TRANSFORMATIONS, OUTER_JOIN_TRANSFORMATIONS};
use rules::physical::SEARCH;
use rules::rewrite::{LOGICAL, NORMALIZE, REFINE, expansion, lowering, reordering};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../rules/src");

fn suite() -> Suite {
    let sql = Sql::new().requiring(|cx, query| match cx.is_enabled(EXCHANGE.name()) {
        true => Cluster::required_traits(cx, query),
        false => query.required_traits(cx),
    });
    Suite::new(sql, rules::planner)
        .program("search", &SEARCH)
        .program("cluster", Program::from(&LOGICAL).then(&CLUSTER_SEARCH))
        .program("cluster_search", &CLUSTER_SEARCH)
        .cost_model("eight-machines", Cluster::new(8))
        .rules(&JOIN_TRANSFORMATIONS)
        .rules(&OUTER_JOIN_TRANSFORMATIONS)
        .program("standard", rules::standard())
        .program("logical", &LOGICAL)
        .set("normalize", &NORMALIZE)
        .set("refine", &REFINE)
        .rules(&expansion::RULES)
        .rules(&lowering::RULES)
        .rules(&reordering::RULES)
}

#[test]
fn golden_plans() {
    suite().run(FOLDER).assert_passed();
}

fn places(rules: impl IntoIterator<Item = &'static Rule>) -> String {
    let place = |rule: &Rule| format!("{}:{}: {}\n", rule.file(), rule.line(), rule.name());
    rules.into_iter().map(place).collect()
}

#[test]
fn every_rule_has_a_case_where_it_fires() {
    let untested = places(suite().untested_rules(FOLDER));
    assert!(
        untested.is_empty(),
        "no case has these rules in `must-fire`:\n{untested}"
    );
}

/// Each of these implements every node of its class, or sends any rows anywhere, so there is nothing
/// that it must refuse.
const UNCONDITIONAL: &str = "
    table_scan row_values row_filter row_project nested_loop_mark_join row_apply row_mark_apply
    hash_grouping_sets row_window row_limit row_union hash_intersect hash_except
    gather_join broadcast_mark_join gather_apply gather_mark_apply shuffle_aggregate
    gather_grouping_sets shuffle_window gather_limit shuffle_union shuffle_intersect shuffle_except
    exchange row_function_scan row_recursive_union row_working_table gather_recursive_union
    row_insert row_update row_delete row_merge
";

#[test]
fn every_rule_has_a_case_where_it_must_not_fire_or_is_unconditional() {
    let listed: Vec<_> = UNCONDITIONAL.split_whitespace().collect();
    let (excused, untested): (Vec<_>, Vec<_>) = suite()
        .rules_without_refusal(FOLDER)
        .into_iter()
        // A rule has a mutant for each guard and each literal field.
        .partition(|rule| listed.contains(&rule.name()) && rule.mutants().is_empty());
    let untested = places(untested);
    assert!(
        untested.is_empty(),
        "no case has these rules in `must-not-fire`:\n{untested}"
    );
    let mut stale = listed;
    stale.retain(|name| excused.iter().all(|rule| rule.name() != *name));
    assert!(stale.is_empty(), "{stale:?} have a case, or are no rules");
}
