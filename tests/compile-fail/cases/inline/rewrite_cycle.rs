compile_error!("a warning alone fails no build");

#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite to_union: Join(l, r) => Union(l, r) { all: true }
    rewrite to_join: Union(l, r) { all: true } => Join(l, r) { kind: Inner }
}

fn main() {}
