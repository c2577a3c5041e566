#[path = "../scalars.rs"]
mod scalars;

rule_macros::include_rules!("mistyped_patterns.rules");

use scalars::CompareOp::Eq;

fn main() {}
