//! TPC-H gives the same rows.

use ruleplan_datafusion::Ruleplan;

use crate::pair::Pair;
use crate::tpch;

#[tokio::test]
async fn as_written() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    for sql in tpch::queries() {
        pair.planned(&format!("{sql} -- ordered")).await;
    }
}

#[tokio::test]
async fn the_order_of_from_lists_changes_no_row() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    for (seed, sql) in (0..).zip(tpch::queries()) {
        pair.planned(&tpch::shuffled(&sql, seed).unwrap()).await;
    }
}
