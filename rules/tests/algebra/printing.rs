use rules::algebra::{Limit, SortOrder};
use rules::scalar::Expr;
use rules::{PlanBuilder, PlanText};

use crate::{Outcome, catalog};

rule_macros::rules! {
    use rules::algebra

    logical Sample(input) { weight: Expr, note: String }
    logical HintedFilter: Filter { hint: u32 }
    logical Twice(first, second)
}

#[test]
fn users_operators_print_with_column_names() -> Outcome {
    let (cx, catalog) = (rules::new_cx(), catalog());
    let b = PlanBuilder::new(&cx, &catalog);
    let query = b
        .scan("dept")?
        .operator(
            HintedFilter::new(b.equal(b.field("name")?, b.literal("it's"))?.into(), 7),
            1,
        )?
        .operator(Sample::new(b.field("id")?, "#0".into()), 1)?
        .build()?;
    let expected = "\
Sample weight=dept.id note=\"#0\"
  HintedFilter dept.name = 'it''s' hint=7
    Scan dept [id, name]
";
    assert_eq!(PlanText::new(&cx, query.plan).to_string(), expected);
    Ok(())
}

#[test]
fn output_is_linear_in_the_size_of_deep_and_of_shared_plans() -> Outcome {
    let (cx, catalog) = (rules::new_cx(), catalog());
    let scan = PlanBuilder::new(&cx, &catalog).scan("emp")?.build()?.plan;
    let deep = (0..100_000).fold(scan, |plan, _| {
        cx.add(Limit::new(SortOrder::empty(), 0, Some(1)), [plan])
    });
    let text = PlanText::new(&cx, deep).to_string();
    assert!(text.len() < 100 * 100_000 && text.ends_with("[100000] Scan emp [id, dept]\n"));
    let shared = (0..100).fold(scan, |plan, _| cx.add(Twice::new(), [plan, plan]));
    assert_eq!(PlanText::new(&cx, shared).to_string().lines().count(), 201);
    Ok(())
}
