#[path = "../algebra.rs"]
mod algebra;

rule_macros::include_rules!("mistyped_helpers.rules");

fn count(_: &planner_runtime::Cx, _: &planner_runtime::Plan) -> Option<u32> {
    None
}

fn main() {}
