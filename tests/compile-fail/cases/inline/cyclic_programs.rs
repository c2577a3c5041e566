#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    program standard { include standard }
}

fn main() {}
