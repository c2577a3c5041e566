#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    set cleanup {}
    program standard { hep { clean_up } include cleanup }
}

fn main() {}
