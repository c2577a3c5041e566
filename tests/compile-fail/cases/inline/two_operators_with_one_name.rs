#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    logical Filter(input)
}

fn main() {}
