#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    enforce send: x needs Remote => RowFilter(x) { predicate: 0 }
}

fn main() {}
