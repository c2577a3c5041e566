mod a {
    rule_macros::rules! { use crate::b; }
}

mod b {
    rule_macros::rules! { use crate::a; }
}

fn main() {}
