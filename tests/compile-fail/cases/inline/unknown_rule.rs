#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite drop_filter: Filter(x) => x
    set cleanup { drop_filtre }
}

fn main() {}
