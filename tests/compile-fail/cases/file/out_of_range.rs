rule_macros::include_rules!("out_of_range.rules");

fn main() {}
