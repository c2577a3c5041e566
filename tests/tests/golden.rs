//! The `.test` files of the standard library. `docs/testing.md` has their format.

use planner_runtime::Planner;
use ruleplan_testkit::{Sql, Suite};
use rules::rewrite::{LOGICAL, NORMALIZE, REFINE};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../rules/src");

fn suite() -> Suite {
    Suite::new(Sql::new(), || {
        Planner::builder(&LOGICAL).provider(rules::algebra::providers)
    })
    .program("logical", &LOGICAL)
    .set("normalize", &NORMALIZE)
    .set("refine", &REFINE)
}

#[test]
fn golden_plans() {
    suite().run(FOLDER).assert_passed();
}
