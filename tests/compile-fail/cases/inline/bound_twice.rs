#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite same: Join(x, x) => x
}

fn main() {}
