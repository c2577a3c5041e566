#[path = "../scalars.rs"]
mod scalars;

rule_macros::include_rules!("unknown_rust_variants.rules");

use scalars::CompareOp;

fn main() {}
