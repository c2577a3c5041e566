#[path = "../algebra.rs"]
mod algebra;

rule_macros::include_rules!("missing_functions.rules");

mod helpers {}

fn main() {}
