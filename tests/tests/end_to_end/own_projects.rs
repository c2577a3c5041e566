//! A user's own physical subclasses of a standard operator, with their own costs.

use planner_runtime::{Cost, Driver, Hep, OwnCost, Planner, Program, Providers, RuleSet, Volcano};
use rules::PlanBuilder;
use rules::catalog::Schema;
use rules::scalar::DataType;

rule_macros::rules! {
    use rules::algebra

    physical Leaf: Values in Enumerable
    physical FreeProject: Project in Enumerable
    physical EndlessProject: Project in Enumerable

    implement leaf: v @ Values() => Leaf() { ..v }
    implement free: Project(x) { items } => FreeProject(x) { items }
    implement endless: Project(x) { items } => EndlessProject(x) { items }
}

fn costs(providers: &mut Providers) {
    providers
        .on::<OwnCost, FreeProject>(|_, _, _| Cost::ZERO)
        .on::<OwnCost, EndlessProject>(|_, _, _| Cost::INFINITE);
}

fn chosen(step: impl Into<Program>) -> Result<&'static str, Box<dyn std::error::Error>> {
    let planner = Planner::builder(step)
        .provider(rules::algebra::providers)
        .provider(costs)
        .build()?;
    let (mut cx, catalog) = (planner.context(), Schema::default());
    let b = PlanBuilder::new(&cx, &catalog);
    let query = b
        .values(&[("n", DataType::Integer)], [[1.into()]])?
        .project(b.fields()?)?
        .build()?;
    let best = rules::optimize(&planner, &mut cx, &query)?.plan();
    Ok(cx.original(best).class().name())
}

#[test]
fn hep_takes_the_first_rule_and_volcano_the_cheap_one() {
    for (first, second, by_hep) in [
        (&FREE, &ENDLESS, "FreeProject"),
        (&ENDLESS, &FREE, "EndlessProject"),
    ] {
        let rules = || RuleSet::new().with(&LEAF).with(first).with(second);
        assert_eq!(chosen(Hep::new(rules())).unwrap(), by_hep);
        for driver in [Driver::TopDown, Driver::Iterative] {
            assert_eq!(
                chosen(Volcano::new(rules()).driver(driver)).unwrap(),
                "FreeProject"
            );
        }
    }
}
