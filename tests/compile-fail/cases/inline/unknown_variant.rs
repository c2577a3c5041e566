#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite left: Join(l, _) { kind: Iner } => l
    explore swap: Join(l, r) => Join(r, l) { kind: Outer }
}

fn main() {}
