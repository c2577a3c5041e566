#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    explore swap: Join(l, _) { kind } => Join(_, l) { kind }
}

fn main() {}
