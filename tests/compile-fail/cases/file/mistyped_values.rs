#[path = "../algebra.rs"]
mod algebra;

rule_macros::include_rules!("mistyped_values.rules");

fn main() {}
