#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    explore swap: Join(l, r) => Join(r, l)
}

fn main() {}
