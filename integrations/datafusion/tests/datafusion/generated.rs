//! Seeded random queries give the same rows.

use std::sync::Arc;

use fastrand::Rng;
use ruleplan_datafusion::Ruleplan;

use crate::pair::Pair;

/// Each gives the integer columns `a` and `b`.
const SOURCES: [&str; 16] = [
    "SELECT id AS a, CAST(length(land) AS INT) AS b FROM maker",
    "SELECT id - 10 AS a, maker AS b FROM item",
    "SELECT maker AS a, size AS b FROM item",
    "SELECT count AS a, item % 4 AS b FROM sale",
    "SELECT count AS a, count(item) AS b FROM sale GROUP BY count",
    "SELECT max(maker) AS a, sum(id % 2) AS b FROM item",
    "SELECT DISTINCT maker AS a, 2 AS b FROM item",
    "SELECT id AS a, 1 AS b FROM maker UNION ALL SELECT count, NULL FROM sale",
    "SELECT count AS a, rank() OVER (ORDER BY count) AS b FROM sale",
    "SELECT id AS a, id AS b FROM maker",
    "SELECT item AS a, count AS b FROM sale",
    "SELECT id AS a, maker AS b FROM item WHERE price > 1 OR weight < 1",
    "SELECT maker AS a, size AS b FROM item ORDER BY id LIMIT 3",
    "SELECT maker AS a, 1 AS b FROM item INTERSECT SELECT count, 1 FROM sale",
    "SELECT count AS a, NULLIF(count, 1) AS b FROM sale EXCEPT SELECT id, 2 FROM maker",
    "SELECT maker AS a, max(id) - 10 AS b FROM item GROUP BY maker",
];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn column(rng: &mut Rng, tables: std::ops::Range<usize>) -> String {
    format!("t{}.{}", rng.usize(tables), pick(rng, &["a", "b"]))
}

/// A condition on the table `last`, and perhaps on one before it.
fn condition(rng: &mut Rng, last: usize) -> String {
    let (own, other) = (column(rng, last..last + 1), column(rng, 0..last.max(1)));
    match rng.u8(..14) {
        0 => format!("{own} < {other}"),
        1 => format!(
            "{own} {} {}",
            pick(rng, &["=", "<>", ">", "<="]),
            rng.u8(..4)
        ),
        2 => format!("{own} IS {}NULL", pick(rng, &["", "NOT "])),
        3 => format!(
            "({} {} {})",
            condition(rng, last),
            pick(rng, &["AND", "OR"]),
            condition(rng, last)
        ),
        4 => format!("coalesce({own}, 1) = {other}"),
        5 => format!("({own} IS NOT DISTINCT FROM {other})"),
        6 => format!("{own} {}IN (1, 2, 3, 10)", pick(rng, &["", "NOT "])),
        7 => format!("{own} + 1 = {other}"),
        _ => format!("{own} = {other}"),
    }
}

fn query(rng: &mut Rng) -> String {
    let tables = rng.usize(2..=4);
    let mut from = format!("({}) t0", pick(rng, &SOURCES));
    for table in 1..tables {
        let kind = pick(
            rng,
            &["INNER", "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"],
        );
        from += &format!(
            " {kind} JOIN ({}) t{table} ON {}",
            pick(rng, &SOURCES),
            condition(rng, table)
        );
    }
    let (source, outer) = (pick(rng, &SOURCES), column(rng, 0..tables));
    let filter = match rng.u8(..11) {
        0 => format!("EXISTS (SELECT 1 FROM ({source}) s WHERE s.a = {outer})"),
        1 => format!("NOT EXISTS (SELECT 1 FROM ({source}) s WHERE s.a = {outer})"),
        2 => format!("{outer} IN (SELECT b FROM ({source}) s)"),
        3 => "true".to_owned(),
        4 => format!("{outer} NOT IN (SELECT b FROM ({source}) s)"),
        5 => format!(
            "{} OR EXISTS (SELECT 1 FROM ({source}) s WHERE s.a = {outer})",
            condition(rng, tables - 1)
        ),
        6 => format!("{outer} > (SELECT count(*) FROM ({source}) s WHERE s.a = {outer})"),
        7 => format!("{outer} > (SELECT min(b) FROM ({source}) s)"),
        _ => condition(rng, tables - 1),
    };
    let (x, y) = (column(rng, 0..tables), column(rng, 0..tables));
    match rng.u8(..6) {
        0 => format!(
            "SELECT {x} AS x, count({y}), min({y}), count(*) FROM {from} WHERE {filter} GROUP BY 1"
        ),
        1 => format!("SELECT DISTINCT {x} AS x FROM {from} WHERE {filter}"),
        2 => format!("SELECT count(DISTINCT {x}), max({y}) FROM {from} WHERE {filter}"),
        3 => format!("SELECT {x} AS x, sum({y}) FROM {from} WHERE {filter} GROUP BY 1"),
        _ => format!("SELECT {x} AS x, {y} AS y FROM {from} WHERE {filter}"),
    }
}

/// Set `GENERATED_QUERIES` for a longer run.
#[tokio::test]
async fn joins_of_every_kind() {
    let pair = Arc::new(Pair::shop(Ruleplan::default()).await);
    let count = std::env::var("GENERATED_QUERIES").map_or(150, |count| count.parse().unwrap());
    let mut failed = Vec::new();
    for seed in 0..count {
        let (pair, sql) = (pair.clone(), query(&mut Rng::with_seed(seed)));
        // In a task of its own, so that one run shows all failures.
        let check = tokio::spawn(async move { pair.same(&sql).await });
        failed.extend(check.await.err().map(|_| seed));
    }
    assert_eq!((failed, pair.fall_backs.take()), (vec![], vec![]));
}
