#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    explore swap: Join(left, right) { kind } => Join(rigth, left) { kind }
}

fn main() {}
