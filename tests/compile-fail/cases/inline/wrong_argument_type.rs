#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite drop: Filter(x) { predicate } if is_true(predicate) => x
}

fn is_true(_: &planner_runtime::Cx, _: &String) -> bool {
    true
}

fn main() {}
