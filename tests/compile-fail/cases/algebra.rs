rule_macros::include_rules!("algebra.rules");

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Order(u32);

impl planner_runtime::TraitValue for Order {}
