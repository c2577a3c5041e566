//! The testkit as a user's crate sees it, with its own algebra and rules.

mod files;
mod options;
#[cfg(feature = "sql")]
mod sql;

use planner_runtime::{Cost, Cx, OwnCost, Plan, Planner, Providers, RuleError};
use ruleplan_testkit::Suite;

rule_macros::include_rules!("paths.rules");

/// Reads `flip trim logs`: the last word is a source, and each other one a stage over the rest.
fn read(cx: &Cx, text: &str) -> Result<Plan, RuleError> {
    let mut words = text.split_whitespace().rev();
    let source = cx.add(Source::new(words.next().ok_or("no source")?.to_owned()), []);
    words.try_fold(source, |plan, word| match word {
        "flip" => Ok(cx.add(Flip::new(), [plan])),
        "trim" => Ok(cx.add(Trim::new(), [plan])),
        "crash" => panic!("the reader crashed"),
        _ => Err(format!("there is no stage {word}").into()),
    })
}

fn is_clean(_: &Cx, name: &str) -> bool {
    name.starts_with("clean")
}

fn keep_source(cx: &Cx, plan: Plan) -> Plan {
    cx.post_order(plan)[0].plan()
}

fn dear_reads(providers: &mut Providers) {
    providers.on::<OwnCost, Read>(|_, _, _| Cost::new(9.0));
}

fn suite() -> Suite {
    Suite::new(read, || Planner::builder(&TIDY))
        .rules(&RULES)
        .set("doubles", &DOUBLES)
        .program("physical", &PHYSICAL)
        .program("brutal", &BRUTAL)
        .cost_model("dear-reads", dear_reads)
        .update(false)
        .only("")
}

/// Runs `text` as the file `t.test`. Returns the failures, and the file as it is afterwards.
fn run(suite: &Suite, text: &str) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.test");
    std::fs::write(&path, text).unwrap();
    let failures = suite.run(folder.path()).failures().join("\n");
    let failures = failures
        .replace(path.to_str().unwrap(), "t.test")
        .replace(FLIP_TWICE.file(), "paths.rules");
    (failures, std::fs::read_to_string(path).unwrap())
}

fn failures(text: &str) -> String {
    run(&suite(), text).0
}
