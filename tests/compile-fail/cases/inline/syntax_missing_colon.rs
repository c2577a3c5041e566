#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    logical Limit(input) { fetch u64 }
}

fn main() {}
