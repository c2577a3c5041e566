#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    logical Apply: Lateral
    logical Lateral: Apply
}

fn main() {}
