#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite drop: Filter(Join(x, _)) | Union(x) => x
}

fn main() {}
