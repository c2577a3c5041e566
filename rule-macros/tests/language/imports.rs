//! Files that build on others: several imports, transitive ones, and subclasses.

use crate::algebra::*;
use crate::programs::from_a;
use crate::{hep, results};

rule_macros::rules! {
    use crate::programs as upstream;
    use super::results;

    transparent logical HintedJoin: Join { hint: u8 }
    logical AsOfJoin: Join { tolerance: u8 }

    rewrite c_to_e: Scan() { table: "c" } => Scan() { table: "e" }
    rewrite take_left: Join(l, _) => l

    set everything { upstream, results, self }

    program extended { include base  extend early { c_to_e } }
    program reduced { include base  without b_to_c  without wrap }
}

#[test]
fn a_program_extends_another_or_leaves_parts_out() {
    assert_eq!([&EXTENDED, &REDUCED].map(from_a), ["Filter{[]}(e)", "b"]);
    assert!(
        ["a_to_b", "merge", "take_left"]
            .iter()
            .all(|name| EVERYTHING.get(name).is_some())
    );
}

#[test]
fn only_rules_that_rebuild_match_a_transparent_subclass() {
    let hinted = |cx: &_| {
        planner_runtime::Cx::add(
            cx,
            HintedJoin::new(JoinKind::Semi, 4),
            [scan(cx, "a"), scan(cx, "b")],
        )
    };
    assert_eq!(hep(&results::LOOSEN, hinted), "HintedJoin{Inner 4}(a b)");
    assert_eq!(hep(&TAKE_LEFT, hinted), "HintedJoin{Semi 4}(a b)");
    let as_of = hep(&results::LOOSEN, |cx| {
        cx.add(
            AsOfJoin::new(JoinKind::Semi, 4),
            [scan(cx, "a"), scan(cx, "b")],
        )
    });
    assert_eq!(as_of, "AsOfJoin{Semi 4}(a b)");
}
