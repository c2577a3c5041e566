#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    _ => anything
}

fn main() {}
