//! Sets and programs.

use planner_runtime::{Cx, Plan, Planner, Program, RuleSet};

use crate::algebra::*;
use crate::run;

rule_macros::rules! {
    use crate::algebra;

    rewrite a_to_b: Scan() { table: "a" } => Scan() { table: "b" }
    rewrite b_to_c: Scan() { table: "b" } => Scan() { table: "c" }
    rewrite c_to_d: Scan() { table: "c" } => Scan() { table: "d" }

    set early { a_to_b, b_to_c }
    set late { self, without early }

    program pooled { hep { b_to_c, a_to_b } }
    program grouped { hep { group { b_to_c } group { a_to_b } } }
    program repeated { hep top_down { repeat { group { late } group { b_to_c } a_to_b } } }
    program limited { hep bottom_up limit 1 { early } }
    program only_shared { hep arbitrary shared { a_to_b } }
    program base {
        hep { early }
        #[required] pass wrap
    }
}

fn wrap(cx: &Cx, plan: Plan) -> Plan {
    filter(cx, &[], plan)
}

pub fn from_a(program: impl Into<Program>) -> String {
    run(program, |cx| scan(cx, "a"))
}

#[test]
fn sets_list_their_rules_in_order() {
    let names = |set: &RuleSet| set.iter().map(|rule| rule.name()).collect::<Vec<_>>();
    assert_eq!(names(&RULES), ["a_to_b", "b_to_c", "c_to_d"]);
    assert_eq!(names(&LATE), ["c_to_d"]);
}

#[test]
fn names_are_pooled_and_blocks_run_in_sequence() {
    assert_eq!(
        [&POOLED, &GROUPED, &REPEATED, &LIMITED].map(from_a),
        ["c", "b", "d", "b"]
    );
}

#[test]
fn a_step_may_keep_to_shared_subplans() {
    assert_eq!(from_a(&ONLY_SHARED), "a");
    assert_eq!(run(&ONLY_SHARED, |cx| union(cx, "a a")), "Union{true}(b b)");
}

#[test]
fn a_pass_runs_and_may_be_required() {
    assert_eq!(from_a(&BASE), "Filter{[]}(c)");
    assert!(Planner::builder(&BASE).disable("wrap").build().is_err());
}
