//! Several macro calls in one module, and names that reach a module indirectly.

use planner_runtime::{Cx, Rule, RuleSet};

use crate::algebra::{filter, scan};
use crate::hep;

mod twice {
    #[allow(unused_imports, reason = "it has a `__private`, as `rules` does")]
    use self::hidden::*;

    mod hidden {
        pub mod __private {}
    }

    rule_macros::rules! {
        use crate::algebra

        logical Sort(input)

        rewrite sort: Filter(x) if is_wanted() => Sort(x)
    }

    #[cfg(test)]
    #[rustfmt::skip]
    rule_macros::rules! { rewrite only_in_tests: Sort(x) => x }

    #[cfg(not(test))]
    rule_macros::rules! { rewrite never: Sort(x) => x }

    ::rule_macros::rules! {
        logical Top(input)

        rewrite top: Sort(x) if is_wanted() => Top(x)

        set later { self }
    }

    fn is_wanted(_: &planner_runtime::Cx) -> bool {
        true
    }
}

rule_macros::rules! {
    use twice

    set imported { twice }
}

#[cfg(test)]
rule_macros::rules! { rewrite after: Top(x) => x }

fn names(set: &RuleSet) -> Vec<&str> {
    set.iter().map(Rule::name).collect()
}

#[test]
fn later_calls_see_earlier_ones() {
    assert_eq!(
        hep(&twice::RULES, |cx| filter(cx, &[], scan(cx, "t"))),
        "Top(t)"
    );
    assert_eq!(
        hep([&twice::SORT, &twice::ONLY_IN_TESTS], |cx| filter(
            cx,
            &[],
            scan(cx, "t")
        )),
        "t"
    );
    assert_eq!(AFTER.name(), "after");
}

#[test]
fn the_module_has_the_rules_and_operators_of_all_its_calls() {
    assert_eq!(names(&twice::RULES), ["sort", "top"]);
    assert_eq!(names(&IMPORTED), ["sort", "top"]);
    assert_eq!(names(&twice::LATER), ["top"]);
    let cx = Cx::new();
    let sort = cx.add(twice::Sort::new(), [scan(&cx, "t")]);
    assert!(matches!(
        twice::OperatorView::of(&cx, sort),
        Some(twice::OperatorView::Sort(_))
    ));
}

/// `Filter` and `Limit` reach this through `twice`, which imports them.
mod hiding {
    mod nearer {
        rule_macros::rules! { logical Limit(input) { rows: u8 } }
    }

    rule_macros::rules! {
        use super::twice
        use nearer

        logical Filter(input) { keeps: bool }

        rewrite own: Filter(x) { keeps: false } => Limit(x) { rows: 0 }
    }
}

#[test]
fn a_nearer_name_hides_an_indirect_one() {
    let own = |cx: &Cx| cx.add(hiding::Filter::new(false), [scan(cx, "t")]);
    assert_eq!(hep(&hiding::OWN, own), "Limit{0}(t)");
}
