compile_error!("a warning alone fails no build");

#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    implement filter: Filter(x) { predicate } => RowFilter(x) { predicate }
    rewrite to_filter: Union(x) => Filter(x) { predicate: 0 }
    explore swap: Join(l, r) { kind } => Join(r, l) { kind }
    program standard { volcano { self } }
}

fn main() {}
