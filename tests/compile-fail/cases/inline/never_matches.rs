#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite sorted: Filter(x) has Collation(_) => x
    rewrite remote: RowFilter(x) has Remote => x
    rewrite zero: Join(l, _) { kind: 0 } => l
    rewrite both: Union(x) { all } if all if !all => x
}

fn main() {}
