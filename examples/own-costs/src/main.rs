//! One query, and eight ways in which an engine's own knowledge changes the order of its joins.

mod feedback;
mod providers;
mod score;
mod site;
mod store;

use site::{Planned, Result, Site};

/// What to add to the standard planner, and the plan that it then finds.
type Case = (&'static str, fn(&Site) -> Result<Planned>);

const CASES: &[Case] = &[
    ("RowCount", |site| site.plan_with(providers::row_count)),
    ("Selectivity", |site| site.plan_with(providers::selectivity)),
    ("DistinctCount", |site| {
        site.plan_with(providers::distinct_count)
    }),
    ("OwnWork", |site| site.plan_with(providers::own_work)),
    ("OwnCost", |site| site.plan_with(providers::own_cost)),
    ("true row counts", feedback::plan_again),
    ("a key-value store", |site| {
        site.plan(store::extend(site::planner()))
    }),
];

fn main() -> Result<()> {
    let site = Site::new()?;
    println!("Standard\n{}", site.plan(site::planner())?);
    for (name, plan) in CASES {
        let planned = plan(&site)?;
        let rows = planned.rows(&store::executor())?.len();
        println!("With {name}, which gives {rows} rows\n{planned}");
    }
    println!("An operator that is a wall\n{}", score::plan(&site, false)?);
    println!("The same, opened up\n{}", score::plan(&site, true)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_changes_the_first_join_and_no_row() -> Result<()> {
        let site = Site::new()?;
        let standard = site.plan(site::planner())?;
        assert_eq!(standard.first_join(), ["users", "visits"]);
        let rows = standard.rows(&ruleplan_engine::Executor::new())?;
        assert!(!rows.is_empty());
        for (name, plan) in CASES {
            let planned = plan(&site)?;
            assert_eq!(
                planned.first_join(),
                ["pages", "visits"],
                "{name}\n{planned}"
            );
            assert_eq!(planned.rows(&store::executor())?, rows, "{name}");
        }
        Ok(())
    }
}
