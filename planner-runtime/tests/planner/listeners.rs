//! Provenance, statistics and pictures of the memo.

use planner_runtime::{Driver, Program, Provenance, RuleStatistics, RunOptions, Volcano};

use crate::harness::*;
use crate::toy::{self, Leaf, Script};

#[test]
fn provenance_and_statistics_cover_both_planners() {
    let program = Program::new()
        .then(hep("fuse"))
        .then(Volcano::new(rules(&format!("{ROWS} script_op"))));
    let planner = planner(program).build().unwrap();
    let mut cx = planner.context();
    cx.set_context(Script {
        costs: vec![("RowOp:AB", cost(9))],
        ..equal(&[("AB", "C($0)")])
    });
    let (plan, required) = (toy::parse(&cx, "A(B(a))", &[]), sorted_rows(&cx, ""));
    let mut both = (Provenance::new(), RuleStatistics::new());
    let outcome = planner
        .run_with(
            &mut cx,
            plan,
            required,
            RunOptions::new().listener(&mut both),
        )
        .unwrap();
    let (provenance, statistics) = both;

    let chain: Vec<_> = provenance
        .chain(outcome.plan())
        .map(|step| (step.name(), cx.describe(step.sources()[0])))
        .collect();
    assert_eq!(
        chain,
        [
            ("row_op", "C".into()),
            ("script_op", "AB".into()),
            ("fuse", "A".to_owned())
        ]
    );
    let counts: Vec<_> = statistics
        .rules()
        .iter()
        .map(|rule| (rule.rule.name(), rule.calls, rule.firings))
        .collect();
    assert_eq!(
        counts,
        [
            ("fuse", 1, 1),
            ("script_op", 2, 1),
            ("row_op", 2, 2),
            ("row_leaf", 1, 1)
        ]
    );
}

#[test]
fn the_memo_prints_as_text() {
    let report = run_sorted(volcano(Driver::TopDown, ROWS), Script::default(), "a", "x");
    let wanted = "\
set 0 (root)
  #0 a
  #1 RowLeaf:a  cost 1.0
  #2 Sort:x <- set 0 as Row  cost 2.0
  as Row + Order(x): best #2
  as Row: best #1
";
    assert_eq!(report.log.memo, wanted);
}

#[test]
fn names_stay_text_in_graphviz() {
    let report = run_prepared(volcano(Driver::TopDown, ROWS), Script::default(), |cx| {
        (
            cx.add(Leaf::new("a\"]; \\N &lt;\n".into()), []),
            sorted_rows(cx, ""),
        )
    });
    assert!(
        report
            .log
            .dot
            .contains(r##"[label="#0 a\"]; \\N &amp;lt;\n", "##),
        "{}",
        report.log.dot
    );
}
