#[path = "../algebra.rs"]
mod algebra;

rule_macros::include_rules!("wrong_signatures.rules");

use planner_runtime::{Cx, Plan};

fn too_few(_: &Cx, _: &u32) -> bool {
    true
}

fn by_value(_: &Cx, _: u32) -> bool {
    true
}

fn no_condition(_: &Cx, x: &Plan) -> Plan {
    *x
}

fn wrong_field(_: &Cx) -> String {
    String::new()
}

fn main() {}
