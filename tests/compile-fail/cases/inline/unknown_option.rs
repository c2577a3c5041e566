#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    #[requird]
    rewrite drop: Filter(x) => x
    program standard { hep bottomup { drop } }
}

fn main() {}
