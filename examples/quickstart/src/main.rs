//! Adds one rule to the standard planner, and prints a plan before and after.

use std::error::Error;

use planner_runtime::{Cx, Hep, Program};
use rules::algebra::{Direction, JoinKind};
use rules::catalog::{Schema, Table};
use rules::scalar::{CompareOp, DataType, Expr, Value, check};
use rules::{PlanBuilder, PlanText, Query};

rule_macros::include_rules!("quickstart.rules");

const QUERY: &str =
    "select title, name from jobs, users where job_id = jobs.id and name like 'Ada%'";

/// For the pattern `'abc%'`, the bounds `'abc'` and `'abd'`.
fn prefix_range(_: &Cx, pattern: &Value) -> Option<(Expr, Expr)> {
    let prefix = pattern
        .as_text()?
        .strip_suffix('%')
        .filter(|prefix| !prefix.contains(['%', '_', '\\']))?;
    let mut end = prefix.to_owned();
    let last = end.pop()?;
    end.push((last..=char::MAX).nth(1)?);
    Some((Expr::literal(prefix), Expr::literal(end)))
}

/// The rule evaluates the string twice.
fn is_repeatable(_: &Cx, text: &Expr) -> bool {
    !text.is_volatile()
}

fn catalog() -> Result<Schema, Box<dyn Error>> {
    let users = Table::builder("users")
        .column("id", DataType::Integer)
        .column("name", DataType::TEXT)
        .column("job_id", DataType::Integer)
        .primary_key([0])
        .index("users_by_name", [(1, Direction::ASCENDING)])
        .rows(1e6);
    let jobs = Table::builder("jobs")
        .column("id", DataType::Integer)
        .column("title", DataType::TEXT)
        .primary_key([0])
        .rows(500.0);
    Ok(Schema::default()
        .with_table(users.build()?)
        .with_table(jobs.build()?))
}

/// [`QUERY`], with any pattern. `ruleplan_sql::bind` makes the same from the text.
fn query(cx: &Cx, pattern: &str) -> Result<Query, Box<dyn Error>> {
    let catalog = catalog()?;
    let b = PlanBuilder::new(cx, &catalog);
    b.scan("jobs")?.scan("users")?;
    b.join(JoinKind::Inner, b.literal(true))?;
    let has_job = b.equal(b.field("job_id")?, b.field("jobs.id")?)?;
    let is_named = check::like(b.field("name")?, b.literal(pattern), false, Some('\\'))?;
    b.filter(check::and(vec![has_job, is_named])?)?;
    Ok(b.project([b.field("title")?, b.field("name")?])?.build()?)
}

/// The plan of the query as it is written, and as it is optimized.
fn before_and_after(pattern: &str) -> Result<(String, String), Box<dyn Error>> {
    let planner = rules::planner()
        .program(|standard| Program::new().then(Hep::new(&RULES)).then(standard))
        .build()?;
    let mut cx = planner.context();
    let query = query(&cx, pattern)?;
    let before = PlanText::new(&cx, query.plan).to_string();

    let best = rules::optimize(&planner, &mut cx, &query)?.plan();
    Ok((before, PlanText::new(&cx, best).to_string()))
}

fn main() -> Result<(), Box<dyn Error>> {
    let (before, after) = before_and_after("Ada%")?;
    println!("{QUERY}\n\nBefore:\n{before}\nAfter:\n{after}");
    Ok(())
}

#[test]
fn only_a_plain_prefix_becomes_a_range() {
    let plan = |pattern| before_and_after(pattern).unwrap().1;
    assert!(plan("Ada%").contains("users.name < 'Adb'"));
    assert!(plan("A_a%").contains("LIKE"));
}

#[test]
fn the_sql_gives_the_same_plan() {
    let cx = rules::new_cx();
    let bound = ruleplan_sql::bind(&cx, &catalog().unwrap(), QUERY).unwrap();
    let (built, _) = before_and_after("Ada%").unwrap();
    assert_eq!(PlanText::new(&cx, bound.plan).to_string(), built);
}

#[test]
fn the_readme_shows_this_rule_and_these_plans() {
    let readme = include_str!("../../../README.md");
    let (_, rule) = include_str!("quickstart.rules").split_once("\n\n").unwrap();
    let (before, after) = before_and_after("Ada%").unwrap();
    for text in [rule, &before, &after] {
        assert!(readme.contains(text), "the README lacks:\n{text}");
    }
}
