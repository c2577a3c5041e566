compile_error!("a warning alone fails no build");

#[path = "../algebra.rs"]
mod algebra;

rule_macros::include_rules!("warning.rules");

fn main() {}
