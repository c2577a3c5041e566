#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewirte drop: Filter(x) => x
}

fn main() {}
