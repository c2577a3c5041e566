#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    Filter(x) => x
}

fn main() {}
