#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite first: Join(l, r) | Filter(l) => Union(l, r) { all: true }
}

fn main() {}
