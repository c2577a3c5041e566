#[path = "../scalars.rs"]
mod scalars;

rule_macros::include_rules!("unknown_operator.rules");

fn main() {}
