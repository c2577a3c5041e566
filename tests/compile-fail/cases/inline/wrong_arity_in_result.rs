#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    explore wrap: Filter(x) { predicate } => Filter(x, x) { predicate }
}

fn main() {}
