#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    explore wrap: Join(l, r) => Filter(l) { predicate: r }
    rewrite drop: Filter(x) { input } => x
}

fn main() {}
