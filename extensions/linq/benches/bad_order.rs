//! Times a join of three slices in a bad order: through the optimizer, and as an iterator chain.
//! Argument: the number of orders, and of reviews.

#[path = "../tests/linq/shop.rs"]
mod shop;

use std::time::{Duration, Instant};

/// The median time of five runs, and the sorted result.
fn timed(run: impl Fn() -> Vec<i64>) -> (Duration, Vec<i64>) {
    let mut runs = [(); 5].map(|()| {
        let (start, mut ids) = (Instant::now(), run());
        let time = start.elapsed();
        ids.sort_unstable();
        (time, ids)
    });
    runs.sort();
    runs[2].clone()
}

fn main() {
    let size = std::env::args().find_map(|arg| arg.parse().ok());
    let shop = shop::Shop::new(size.unwrap_or(100_000));
    let query = timed(|| shop.query().to_vec().unwrap());
    let chain = timed(|| shop.chain(|| ()));
    assert!(query.1 == chain.1, "the rows differ");
    println!("{}", shop.query().explain().unwrap());
    println!("query: {:.1?}\nchain: {:.1?}", query.0, chain.0);
    let ratio = chain.0.div_duration_f64(query.0);
    println!("the same {} rows, {ratio:.1} times faster", query.1.len());
}
