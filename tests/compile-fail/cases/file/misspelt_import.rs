#[path = "../algebra.rs"]
mod algebra;

rule_macros::include_rules!("misspelt_import.rules");

fn main() {}
