#[path = "../algebra.rs"]
mod algebra;

rule_macros::rules! {
    use algebra;

    rewrite left: Join(l, _) { kind: Inner, kind: Left } => l
    logical Limit(input) { fetch: u64, fetch: u32 }
}

fn main() {}
