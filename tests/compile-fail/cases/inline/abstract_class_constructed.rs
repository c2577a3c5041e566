#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite unite: Join(l, r) => SetOp(l, r) { all: true }
}

fn main() {}
