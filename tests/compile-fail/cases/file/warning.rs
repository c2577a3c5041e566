#![deny(deprecated)]

#[path = "../algebra.rs"]
mod algebra;

rule_macros::include_rules!("warning.rules");

fn main() {}
