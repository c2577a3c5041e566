//! The standard planner, over CSV files.

use planner_runtime::{Cx, Event, RunOptions};
use ruleplan_engine::{Database, Row};
use rules::PlanText;
use rules::scalar::Value;

const USERS: &str =
    "id,name,age,email,boss\n5,Ann,50,a@x,\n11,Bob,31,b@x,5\n12,Cy,30,c@x,11\n13,Di,45,d@x,11\n";
const JOBS: &str = "id,title\n5,chief\n11,smith\n12,cook\n14,clerk\n";

/// The plan, its rows, and the logical and physical nodes that the search added.
fn run(
    sql: &str,
    planner: impl FnOnce(&Database) -> planner_runtime::PlannerBuilder,
) -> (String, Vec<Row>, usize) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("users.csv"), USERS).unwrap();
    std::fs::write(folder.path().join("jobs.csv"), JOBS).unwrap();
    let database = Database::open(folder.path()).unwrap();
    let planner = planner(&database).build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, &database, sql).unwrap();
    let mut nodes = 0;
    let mut count =
        |_: &Cx, event: &Event<'_>| nodes += usize::from(matches!(event, Event::NodeAdded { .. }));
    let plan = rules::optimize_with(
        &planner,
        &mut cx,
        &query,
        RunOptions::new().listener(&mut count),
    )
    .unwrap()
    .plan();
    (
        PlanText::new(&cx, plan).to_string(),
        database
            .executor()
            .run(&cx, &query.with_plan(plan))
            .unwrap(),
        nodes,
    )
}

fn standard(database: &Database) -> planner_runtime::PlannerBuilder {
    database.planner().unwrap()
}

#[test]
fn constants_fold_filters_sink_and_columns_are_pruned() {
    let sql = "select 10+30, users.name, users.age from users join jobs on users.id = jobs.id \
               where users.age > 30 and jobs.id > 10";
    let (plan, rows, _) = run(sql, standard);
    assert_eq!(rows, [[40.into(), "Bob".into(), Value::Int(31)]]);
    let lines: Vec<_> = plan.lines().map(str::trim).collect();
    assert!(lines[0].contains(":= 40"), "{plan}");
    for (scan, condition) in [
        ("TableScan users [id, name, age]", "users.age > 30"),
        ("TableScan jobs [id]", "jobs.id > 10"),
    ] {
        let at = lines.iter().position(|line| *line == scan).expect(&plan);
        assert!(
            lines[at - 1].starts_with("RowFilter") && lines[at - 1].contains(condition),
            "{plan}"
        );
    }
}

const SELF_JOIN: &str = "select a.name, b.name, c.name from users a, users b, users c \
                         where a.boss = b.id and b.boss = c.id order by 1";

#[test]
fn a_three_way_self_join_keeps_its_tables_apart() {
    let expected = [["Cy", "Bob", "Ann"], ["Di", "Bob", "Ann"]].map(|row| row.map(Value::from));
    assert_eq!(run(SELF_JOIN, standard).1, expected);
}

mod once {
    rule_macros::rules! {
        use rules::algebra

        explore commute: j @ Join(l, r) { kind: Inner } => j(r, l)
    }
}

mod again {
    rule_macros::rules! {
        use rules::algebra

        explore commute_again: j @ Join(l, r) { kind: Inner } => j(r, l)
    }
}

#[test]
fn a_rule_fired_twice_adds_nothing_to_the_memo() {
    let nodes = |sets: &[&planner_runtime::RuleSet]| {
        let extended = |program: planner_runtime::Program| {
            sets.iter()
                .fold(program, |program, set| program.searching((*set).clone()))
        };
        run(SELF_JOIN, |database| {
            standard(database)
                .driver(planner_runtime::Driver::Iterative)
                .program(extended)
        })
        .2
    };
    assert!(nodes(&[&once::RULES]) > nodes(&[]));
    assert_eq!(
        nodes(&[&once::RULES]),
        nodes(&[&once::RULES, &again::RULES])
    );
}
