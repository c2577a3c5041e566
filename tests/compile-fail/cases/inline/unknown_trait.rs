#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    enforce sort: x needs Colation(order) => RowSort(x) { order }
}

fn main() {}
