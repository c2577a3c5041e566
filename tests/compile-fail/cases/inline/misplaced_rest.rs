#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite split: Union(a.., b..) => Join(a, b) { kind: Inner }
    explore copy: Union(inputs..) { all } => Union(inputs) { all }
}

fn main() {}
