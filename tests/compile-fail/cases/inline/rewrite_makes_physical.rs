#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite filter: Filter(x) { predicate } => RowFilter(x) { predicate }
}

fn main() {}
