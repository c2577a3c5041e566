#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    physical HashJoin: Join
    logical Distinct
    transparent logical Limit(input)
}

fn main() {}
