//! The shortest rule: a pattern and the name of a function.

use planner_runtime::{Cx, Hep, Plan, Planner, Traits};
use rules::PlanText;
use rules::algebra::{JoinKind, OutputColumns};

rule_macros::include_rules!("one_line.rules");

fn push_filter(cx: &Cx, m: &PushFilterMatch) -> Option<Plan> {
    let [left, right] = [m.join.input(0), m.join.input(1)];
    let fits = m
        .filter
        .predicate
        .columns()
        .is_subset(&cx.ask(left, OutputColumns));
    (fits && m.join.kind == JoinKind::Inner)
        .then(|| m.join.with_inputs([m.filter.with_inputs([left]), right]))
}

#[test]
fn hep_pushes_the_filter_to_the_left_input() -> Result<(), Box<dyn std::error::Error>> {
    let planner = Planner::builder(Hep::new(&RULES))
        .provider(rules::algebra::providers)
        .build()?;
    let mut cx = planner.context();
    let catalog = ruleplan_sql::read_schema("create table data (id int)")?;
    let query = ruleplan_sql::bind(
        &cx,
        &catalog,
        "select a.id from data a join data b on a.id = b.id where a.id > 1",
    )?;
    let best = planner.run(&mut cx, query.plan, Traits::NONE)?.plan();
    let expected = "\
Project a.id
  Join inner on a.id = b.id
    Filter a.id > 1
      Scan data as a [id]
    Scan data as b [id]
";
    assert_eq!(PlanText::new(&cx, best).to_string(), expected);
    Ok(())
}
