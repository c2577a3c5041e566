//! Rules for an operator that no query has, to measure what they cost by being there.

use planner_runtime::__private::Body;
use planner_runtime::{Program, Rule, RuleSet};
use rules::rewrite::filter::MERGE_FILTERS;

rule_macros::rules! {
    logical Absent(input)

    rewrite merge_absent: Absent(Absent(x)) => Absent(x)
}

/// `program` with `count` more rules in its normalizing Hep steps and in its search.
pub fn add(program: Program, count: usize) -> Program {
    // Copies of one rule are to the planner what as many compiled ones are, and need no generated file.
    let copy = |number: usize| {
        let Body::Pattern {
            operands,
            entry_points,
            apply,
        } = *MERGE_ABSENT.body()
        else {
            return None;
        };
        let body = Body::Pattern {
            operands,
            entry_points,
            apply,
        };
        let name = format!("merge_absent_{number}").leak();
        Some(&*Box::leak(Box::new(Rule::new(
            name,
            MERGE_ABSENT.kind(),
            body,
        ))))
    };
    let extra: RuleSet = (0..count).filter_map(copy).collect();
    program
        .beside(&MERGE_FILTERS, extra.clone())
        .searching(extra)
}
