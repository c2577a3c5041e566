rule_macros::include_rules!("too_deep.rules");

fn main() {}
