rule_macros::include_rules!("unfit_field_types.rules");

fn main() {}
