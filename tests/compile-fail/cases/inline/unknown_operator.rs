#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite drop: Filtr(x) => x
    rewrite wrap: Join(l, _) => Sort(l)
}

fn main() {}
