#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    Filter(Filter(_)) => merge
}

fn main() {}
