use planner_runtime::{Cx, Error, Planner, Traits};

rule_macros::include_rules!("plans.rules");

fn smaller(_: &Cx, a: &u64, b: &u64) -> u64 {
    *a.min(b)
}

pub fn main() -> Result<(), Error> {
    let planner = Planner::builder(&SIMPLIFY).build()?;
    let mut cx = planner.context();

    let scan = cx.add(Scan::new("users".to_owned()), []);
    let inner = cx.add(Limit::new(10), [scan]);
    let plan = cx.add(Limit::new(50), [inner]);

    let best = planner.run(&mut cx, plan, Traits::NONE)?.plan();
    assert_eq!(best, inner);
    println!("{}", cx.describe(best));
    Ok(())
}
