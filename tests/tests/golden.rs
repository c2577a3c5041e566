//! The `.test` files of the standard library. `docs/testing.md` has their format.

mod library;

use ruleplan_testkit::{Sql, Suite};
use rules::rewrite::{LOGICAL, NORMALIZE, REFINE, expansion};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../rules/src");

fn suite() -> Suite {
    Suite::new(Sql::new(), rules::planner)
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
