#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    set cleanup { repeat { self } }
}

fn main() {}
