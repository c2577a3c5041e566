#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    implement swap: Join(l, r) { kind } => Join(r, l) { kind }
}

fn main() {}
