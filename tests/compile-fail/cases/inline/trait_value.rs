#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    implement filter: Filter(x) { predicate } => RowFilter(x as Collation + Local(1)) { predicate }
}

fn main() {}
