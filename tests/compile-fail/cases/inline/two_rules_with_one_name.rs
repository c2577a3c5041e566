#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite drop: Filter(x) => x
    rewrite drop: Union(x) => x
}

fn main() {}
