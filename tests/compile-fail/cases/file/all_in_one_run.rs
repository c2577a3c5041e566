#[path = "../algebra.rs"]
mod algebra;

rule_macros::include_rules!("all_in_one_run.rules");

fn main() {}
