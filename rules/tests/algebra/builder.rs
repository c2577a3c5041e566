use rules::algebra::{Direction, FreeColumns, JoinKind};
use rules::scalar::{AggregateCall, DataType, Expr};
use rules::{PlanBuilder, PlanText};

use crate::{Outcome, catalog};

#[track_caller]
fn assert_builds(expected: &str, build: impl Fn(&PlanBuilder<'_>) -> Outcome) {
    let (cx, catalog) = (rules::new_cx(), catalog());
    let b = PlanBuilder::new(&cx, &catalog);
    build(&b).unwrap();
    assert_eq!(
        PlanText::new(&cx, b.build().unwrap().plan).to_string(),
        expected
    );
}

#[test]
fn a_join_an_aggregate_and_a_limit() {
    let expected = "\
Limit 3 offset 1 order by n DESC
  Project expr1, n
    Aggregate n := count(*) by expr1
      Project emp.id, emp.dept, dept.id, dept.name, expr1 := upper(dept.name)
        Join left on emp.dept = dept.id
          Scan emp [id, dept]
          Scan dept [id, name]
";
    assert_builds(expected, |b| {
        b.scan("emp")?
            .scan("dept")?
            .join(
                JoinKind::Left,
                b.equal(b.left_field("dept")?, b.field("id")?)?,
            )?
            .aggregate(
                [b.call("upper", [b.field("name")?])?],
                [("n", AggregateCall::count_rows())],
            )?
            .sort([(b.field("n")?, Direction::DESCENDING)])?
            .project([b.field("expr1")?])?
            .limit(1, Some(3))?;
        Ok(())
    });
}

#[test]
fn the_inputs_of_a_set_operation_share_its_columns() {
    let expected = "\
Except all [n#2]
  Project n#2 := CAST(n AS BIGINT)
    Values [n] (1), (NULL)
  Project n#2 := dept.id
    Project dept.id
      Scan dept [id, name]
";
    assert_builds(expected, |b| {
        b.values(
            &[("n", DataType::Integer)],
            [[1.into()], [None::<i32>.into()]],
        )?;
        b.scan("dept")?.project([b.field("id")?])?.except(true, 2)?;
        Ok(())
    });
}

#[test]
fn windows_grouping_sets_and_marks() {
    let expected = "\
GroupingSets top := max(r) by known#2 := known in sets (known#2), () numbered set_index
  Window r := rank() partition by emp.dept order by emp.id
    MarkJoin known := any(emp.dept = dept.id)
      Scan emp [id, dept]
      Scan dept [id, name]
";
    assert_builds(expected, |b| {
        b.scan("emp")?
            .scan("dept")?
            .mark_join(
                "known",
                b.literal(true),
                b.equal(b.field("emp.dept")?, b.field("id")?)?,
            )?
            .window(
                [b.field("dept")?],
                [(b.field("id")?, Direction::ASCENDING)],
                [("r", b.window_call("rank", [])?)],
            )?
            .grouping_sets(
                [b.field("known")?],
                &[&[0], &[]],
                [("top", b.aggregate_call("max", [b.field("r")?])?)],
            )?;
        Ok(())
    });
}

#[test]
fn an_apply_supplies_the_outer_references_of_its_right_input() -> Outcome {
    let (cx, catalog) = (rules::new_cx(), catalog());
    let b = PlanBuilder::new(&cx, &catalog);
    let outer = b.scan("emp")?.alias("e")?.field("dept")?;
    let inner = b
        .scan("dept")?
        .filter(b.equal(b.field("id")?, b.field("e.dept")?)?)?
        .build()?;
    assert_eq!(cx.ask(inner.plan, FreeColumns), *outer.columns());
    let whole = b
        .push(inner)
        .apply(JoinKind::Semi, Expr::boolean(true))?
        .build()?;
    assert!(cx.ask(whole.plan, FreeColumns).is_empty());
    assert_eq!(whole.columns.len(), 2);
    Ok(())
}

#[test]
fn mistakes_are_refused() -> Outcome {
    let (cx, catalog) = (rules::new_cx(), catalog());
    let new = || PlanBuilder::new(&cx, &catalog);
    let message =
        |result: Result<_, rules::BuildError>| result.err().map(|error| error.to_string()).unwrap();
    assert_eq!(
        message(new().scan("emps").map(drop)),
        "there is no table named emps"
    );
    assert_eq!(
        message(new().scan("emp")?.union(true, 2).map(drop)),
        "expected 2 plans on the stack, found 1"
    );
    let b = new();
    b.scan("emp")?
        .scan("dept")?
        .join(JoinKind::Inner, b.literal(true))?;
    assert_eq!(
        message(b.field("id").map(drop)),
        "the column name id is ambiguous"
    );
    assert_eq!(
        message(b.filter(b.field("name")?).map(drop)),
        "expected BOOLEAN, found VARCHAR"
    );
    let stray = b.field("name")?;
    assert_eq!(
        message(new().scan("emp")?.project([stray])?.build().map(drop)),
        "no input supplies the columns dept.name"
    );
    Ok(())
}

#[test]
fn a_correlated_mark_under_a_name() {
    let expected = "\
Project lonely := NOT found
  MarkApply found := exists
    Scan emp [id, dept]
    Filter emp.dept = dept.id
      Scan dept [id, name]
";
    assert_builds(expected, |b| {
        b.scan("emp")?
            .scan("dept")?
            .filter(b.equal(b.left_field("dept")?, b.field("id")?)?)?
            .mark_apply("found", b.literal(true), b.literal(true))?
            .project_named([("lonely", b.field("found")?.negated())])?;
        Ok(())
    });
}
