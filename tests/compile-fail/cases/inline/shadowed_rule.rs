compile_error!("a warning alone fails no build");

#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite any_join: Join(l, _) => l
    rewrite inner_join: Join(_, r) { kind: Inner } => r
    program wrong { hep { any_join, inner_join } }
    program right { hep { inner_join, any_join } }
    #[allow(shadowed_rule)]
    program allowed { hep { any_join, inner_join } }
}

fn main() {}
