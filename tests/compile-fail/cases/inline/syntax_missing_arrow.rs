#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite drop: Filter(x) x
}

fn main() {}
