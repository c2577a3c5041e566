//! The tools as a user's crate sees them, with its own algebra and rules.

mod pipes;
mod steps;
mod why_not;

use planner_runtime::{
    Cx, Driver, Listener, Plan, Planner, PlannerBuilder, Program, RuleSet, RunOptions, Traits,
    Volcano,
};

fn planner(program: impl Into<Program>) -> PlannerBuilder {
    Planner::builder(program).provider(pipes::costs)
}

/// A search with the plain implementations and `more`, which costs everything.
fn search(more: impl Into<RuleSet>) -> Volcano {
    Volcano::new(RuleSet::from(&pipes::ROWS).with(more)).driver(Driver::TopDownUnbounded)
}

/// The tools must also explain a run that fails, so this ignores the outcome.
fn watch(
    builder: PlannerBuilder,
    input: impl Fn(&Cx) -> Plan,
    listener: &mut dyn Listener,
) -> (Cx, Planner) {
    let planner = builder.build().unwrap();
    let mut cx = planner.context();
    let plan = input(&cx);
    drop(planner.run_with(
        &mut cx,
        plan,
        Traits::NONE,
        RunOptions::new().listener(listener),
    ));
    (cx, planner)
}

/// How a compiled rule names its file depends on where the crate is built.
fn without_folders(text: &str) -> String {
    text.replace(pipes::COMMUTE.file(), "pipes.rules")
}
