//! The `.test` files of the standard library. `docs/testing.md` has their format.

mod library;

use planner_runtime::Program;
use ruleplan_testkit::{Sql, Suite};
use rules::cluster::{CLUSTER_SEARCH, Cluster, EXCHANGE};
use rules::joins::{JOIN_TRANSFORMATIONS, OUTER_JOIN_TRANSFORMATIONS};
use rules::physical::SEARCH;
use rules::rewrite::{LOGICAL, NORMALIZE, REFINE, expansion};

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
}

#[test]
fn golden_plans() {
    suite().run(FOLDER).assert_passed();
}

#[test]
fn every_rule_has_a_case_where_it_fires() {
    let untested = suite().untested_rules(FOLDER).into_iter();
    let places: Vec<_> = untested
        .map(|rule| format!("{}:{}: {}", rule.file(), rule.line(), rule.name()))
        .collect();
    assert!(
        places.is_empty(),
        "no case has these rules in `must-fire`:\n{}",
        places.join("\n")
    );
}
