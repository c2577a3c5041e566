//! Recursions that do not end by themselves. `queries/recursion.txt` has those that do.

use std::time::Duration;

use planner_runtime::Cancellation;
use ruleplan_engine::{Database, Error, Execution, Row};

use crate::{assert_fails, run};

const ENDLESS: &str = "with recursive t(n) as (select 1 union all select 1 - n from t)";

fn run_stoppable(
    sql: &str,
    stoppable: impl FnOnce(Execution<'_>) -> Execution<'_>,
) -> Result<Vec<Row>, Error> {
    let (database, cx) = (Database::new(), rules::new_cx());
    let query = ruleplan_sql::bind(&cx, &database, sql).unwrap();
    let executor = database.executor();
    stoppable(executor.start(&cx)).query(&query)?.collect()
}

fn cancelled_soon(execution: Execution<'_>) -> Execution<'_> {
    let flag = Cancellation::new();
    let canceller = flag.clone();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(20));
        canceller.cancel();
    });
    execution.with_cancellation(flag)
}

#[test]
fn another_thread_cancels_a_query_that_gives_no_row() {
    let result = run_stoppable(
        &format!("{ENDLESS} select * from t where n > 1"),
        cancelled_soon,
    );
    assert!(matches!(result, Err(Error::Cancelled)), "{result:?}");
}

#[test]
fn a_budget_stops_only_the_queries_that_exceed_it() {
    let within = |sql: &str| run_stoppable(sql, |execution| execution.with_row_budget(1000));
    for sql in [
        &format!("{ENDLESS} select count(*) from t"),
        &format!("{ENDLESS} select * from t order by n limit 1"),
        "select max(g) from generate_series(1, 9000000000) g",
    ] {
        assert!(matches!(within(sql), Err(Error::RowBudget(1000))), "{sql}");
    }
    let rows = within(&format!("{ENDLESS} select * from t limit 2"));
    assert_eq!(rows.unwrap(), [[1.into()], [0.into()]]);
}

#[test]
fn a_test_for_existence_ends_at_the_first_row() {
    let sql = format!("{ENDLESS} select exists (select 1 from t where n = 0)");
    assert_eq!(run(&Database::new(), &sql).unwrap().1, "true");
}

#[test]
fn many_rounds_take_no_stack() {
    let sql = "with recursive t(n) as (select 1 union all select n + 1 from t where n < 20000)
        select count(*) from t";
    assert_eq!(run(&Database::new(), sql).unwrap().1, "20000");
}

#[test]
fn nested_recursions_are_pruned_without_doubling_the_work() {
    let nest = |inner: String, level| {
        format!(
            "with recursive t{level}(a, b, c) as (select 1, 1, 1 union all \
             select s.b, s.c, w.c + 1 from t{level} w, ({inner}) s where w.a < 1) \
             select * from t{level}"
        )
    };
    let nested = (0..30).fold("select 1 as a, 1 as b, 1 as c".to_owned(), nest);
    let sql = format!("select a from ({nested}) s");
    assert_eq!(run(&Database::new(), &sql).unwrap().1, "1");
}

#[test]
fn a_step_cannot_read_volatile_rows_that_must_stay_the_same() {
    let sql = "with recursive v as (select random() from generate_series(1, 2)),
        t(n) as (select 1 union select n from t, v) select * from t";
    assert_fails(run(&Database::new(), sql), "volatile WITH query");
}

#[test]
fn a_limit_in_a_correlated_subquery_ends_it() {
    let sql = "with recursive t(n) as (select 1 union all select n + 1 from t)
        select (select n from t where n > x limit 1) from (values (3), (1), (7)) v(x) order by x";
    assert_eq!(run(&Database::new(), sql).unwrap().1, "2; 4; 8");
}

#[test]
fn an_endless_input_that_a_join_stores_can_be_stopped() {
    let sql = format!("{ENDLESS} select * from (values (0), (1)) v(x) join t on n = x limit 1");
    let result = run_stoppable(&sql, |execution| execution.with_memory_limit(100_000));
    assert!(
        matches!(result, Err(Error::MemoryLimit(100_000))),
        "{result:?}"
    );
    let result = run_stoppable(&sql, cancelled_soon);
    assert!(matches!(result, Err(Error::Cancelled)), "{result:?}");
}
