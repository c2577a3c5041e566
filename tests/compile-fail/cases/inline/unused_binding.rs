compile_error!("a warning alone fails no build");

#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite drop: Filter(x) { predicate } => x
    #[allow(unused_binding)]
    rewrite left: Join(l, r) => l
}

fn main() {}
