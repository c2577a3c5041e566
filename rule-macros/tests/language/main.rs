//! Compiles every form of the language, and runs what is generated.

mod algebra;
mod calls;
mod context;
mod defaults;
mod expressions;
mod imports;
mod lists;
mod mutants;
mod orders;
mod patterns;
mod physical;
mod programs;
mod results;
mod scalars;
mod tutorial;

use planner_runtime::{Cx, Hep, Plan, Planner, Program, RuleSet, Traits};

/// A plan as `Class{fields}(inputs)`.
fn show(cx: &Cx, plan: Plan) -> String {
    let node = cx.original(plan);
    let mut fields = Vec::new();
    node.visit_fields(|_, value| fields.push(format!("{value:?}").replace('"', "")));
    let inputs: Vec<String> = node.inputs().iter().map(|&input| show(cx, input)).collect();
    let list = |open, items: Vec<String>, close| match items.is_empty() {
        true => String::new(),
        false => format!("{open}{}{close}", items.join(" ")),
    };
    match cx.get::<algebra::Scan>(plan) {
        Some(scan) if !node.class().is_physical() => scan.table.clone(),
        _ => format!(
            "{}{}{}",
            node.class().name(),
            list('{', fields, '}'),
            list('(', inputs, ')')
        ),
    }
}

fn run(program: impl Into<Program>, build: impl FnOnce(&Cx) -> Plan) -> String {
    let planner = Planner::builder(program).build().unwrap();
    let mut cx = planner.context();
    let plan = build(&cx);
    match planner.run(&mut cx, plan, Traits::NONE) {
        Ok(outcome) => show(&cx, outcome.plan()),
        Err(error) => error.to_string(),
    }
}

fn hep(rules: impl Into<RuleSet>, build: impl FnOnce(&Cx) -> Plan) -> String {
    run(Hep::new(rules), build)
}
