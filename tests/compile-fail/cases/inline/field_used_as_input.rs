#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    explore wrap: Filter(_) { predicate } => Filter(predicate) { predicate }
}

fn main() {}
