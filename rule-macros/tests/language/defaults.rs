//! Fields with defaults.

use planner_runtime::Rule;

use crate::algebra::scan;
use crate::hep;
use grown::{Pinned, Top};

mod grown {
    const USUAL: u8 = 3;

    rule_macros::rules! {
        enum Ties { Drop, Keep }

        logical Top(input) { ties: Ties = Drop, count: u64, label: String = "top", more: Vec<u8> = [USUAL] }
        logical Pinned: Top { pin: Option<u8> = Some(1), slot: u8 }
        logical Best(input) { ties: Ties = Drop, count: u64, label: String = "top", more: Vec<u8> = [] }
    }
}

rule_macros::rules! {
    use crate::algebra
    use grown

    rewrite older: Top(x) { count } => Limit(x) { fetch: Some(count) }
    rewrite aware: Top(x) { count, ties: _ } => Limit(x) { fetch: Some(count) }
    rewrite keeping: t @ Top(_) { count: 5 } => t { count: 1 }
    rewrite sometimes: t @ Top(x) { count: 5 } => if t.count > 9 then t { count: 1 } else x
    rewrite copying: t @ Top(x) => Best(x) { ..t }
    rewrite building: Limit(x) { fetch: Some(count) } => Best(Top(x) { count }) { ties: Keep, count }
}

fn topped(rule: &'static Rule, top: Top) -> String {
    hep(rule, |cx| cx.add(top, [scan(cx, "t")]))
}

#[test]
fn constructors_leave_defaults_out() {
    assert_eq!(
        format!("{:?}", Top::new(5)),
        r#"Top { ties: Drop, count: 5, label: "top", more: [3] }"#
    );
    let pinned = Pinned::new(5, 7).with_ties(grown::Ties::Keep);
    assert_eq!(
        (pinned.ties, pinned.count, pinned.pin, pinned.slot),
        (grown::Ties::Keep, 5, Some(1), 7)
    );
    let limit = crate::algebra::Limit::new(Some(2));
    assert_eq!(
        hep(&BUILDING, |cx| cx.add(limit, [scan(cx, "t")])),
        "Best{Keep 2 top []}(Top{Drop 2 top [3]}(t))"
    );
}

#[test]
fn a_rule_never_loses_a_field_that_it_does_not_know() {
    let with_ties = || Top::new(5).with_ties(grown::Ties::Keep);
    assert_eq!(topped(&OLDER, Top::new(5)), "Limit{Some(5)}(t)");
    assert_eq!(topped(&OLDER, with_ties()), "Top{Keep 5 top [3]}(t)");
    assert_eq!(topped(&SOMETIMES, with_ties()), "Top{Keep 5 top [3]}(t)");
    assert_eq!(topped(&AWARE, with_ties()), "Limit{Some(5)}(t)");
    assert_eq!(topped(&KEEPING, with_ties()), "Top{Keep 1 top [3]}(t)");
    assert_eq!(topped(&COPYING, with_ties()), "Best{Keep 5 top [3]}(t)");
}
