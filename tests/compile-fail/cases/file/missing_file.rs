rule_macros::include_rules!("nowhere.rules");

fn main() {}
