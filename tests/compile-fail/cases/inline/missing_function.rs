#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite drop: Filter(x) { predicate } if is_true(predicate) => x
}

fn main() {}
