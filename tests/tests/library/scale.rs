use planner_runtime::{Planner, Stop, Traits};
use rules::algebra::Project;
use rules::properties::NodeTypes;
use rules::rewrite::LOGICAL;

use super::Bound;

fn rewritten(sql: &str) -> Bound {
    let mut bound = Bound::new(sql);
    let planner = Planner::builder(&LOGICAL)
        .provider(rules::providers)
        .build()
        .unwrap();
    let outcome = planner
        .run(&mut bound.cx, bound.query.plan, Traits::NONE)
        .unwrap();
    assert_eq!(outcome.stop(), Stop::Complete);
    bound.query.plan = outcome.plan();
    bound
}

#[test]
fn projections_that_double_an_expression_do_not_grow_exponentially() {
    let doubled = |below: String, _| format!("select x + x as x from ({below}) t");
    let bound = rewritten(&(0..24).fold("select id as x from shop".into(), doubled));
    let nodes = bound.cx.post_order(bound.plan());
    let projects = nodes.iter().filter_map(|node| node.get::<Project>());
    let size: usize = projects
        .flat_map(|project| &project.fields().items)
        .map(|(_, expr)| expr.size())
        .sum();
    assert!(size < 2000, "{size}");
}

#[test]
fn many_subqueries_that_need_a_domain_add_a_few_scans_each() {
    let subquery =
        |n| format!("week < (select count(*) from item where price > s.amount and id <> {n})");
    let conditions: Vec<_> = (0..20).map(subquery).collect();
    let bound = rewritten(&format!(
        "select week from sale s where {}",
        conditions.join(" and ")
    ));
    let counts = bound.cx.ask(bound.plan(), NodeTypes);
    assert_eq!((counts.get("Apply"), counts["Scan"]), (None, 41));
}

#[test]
fn a_subquery_that_reads_every_enclosing_query_is_decorrelated() {
    let level = |inner: String, n: usize| {
        let outer: Vec<_> = (0..n)
            .map(|outer| format!("s{n}.amount > s{outer}.week"))
            .collect();
        format!(
            "(select count(*) from sale s{n} where {} and s{n}.coupon < {inner})",
            outer.join(" and ")
        )
    };
    let bound = rewritten(&format!(
        "select {} from sale s0",
        (1..5).rev().fold("9".into(), level)
    ));
    assert_eq!(bound.cx.ask(bound.plan(), NodeTypes).get("Apply"), None);
}

/// How often rules fire when the standard planner plans `sql`.
fn firings(sql: &str) -> u64 {
    let mut bound = Bound::new(sql);
    let planner = rules::planner().build().unwrap();
    let outcome = rules::optimize(&planner, &mut bound.cx, &bound.query).unwrap();
    outcome.rules_fired().map(|(_, count)| count).sum()
}

#[track_caller]
fn assert_linear(query: impl Fn(usize) -> String) {
    let (small, large) = (firings(&query(20)), firings(&query(60)));
    assert!(2 * large <= 7 * small, "{small} and {large} firings");
}

#[test]
fn a_chain_of_semi_joins_is_not_reordered_through_its_swapped_forms() {
    let test = |n| format!(" and exists (select 1 from item where price = s.id and kind = '{n}')");
    assert_linear(|size| {
        let tests: String = (0..size).map(test).collect();
        format!("select id from shop s where city = 'Ely' and name = 'A'{tests}")
    });
}

#[test]
fn levels_of_union_all_and_distinct_are_merged_at_once() {
    let level = |below, n| {
        format!(
            "select distinct * from ({below} union all select id from item where price = {n}) t"
        )
    };
    assert_linear(|size| (0..size).fold("select week from sale".into(), level));
}
