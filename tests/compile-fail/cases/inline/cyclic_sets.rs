#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    set early { late }
    set late { early }
}

fn main() {}
