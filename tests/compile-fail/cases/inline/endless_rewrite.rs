#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite swap: Join(l, r) { kind: Inner } => Join(r, l) { kind: Inner }
    rewrite wrap: s @ Scan() => Filter(s) { predicate: 0 }
}

fn main() {}
