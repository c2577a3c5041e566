//! A query that works without Ruleplan works with it, and gives the same.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use datafusion::physical_plan::displayable;
use datafusion::prelude::{SessionConfig, SessionContext};
use planner_runtime::Stop;
use ruleplan_datafusion::{Report, Ruleplan};

use crate::compare::answer;
use crate::pair::Pair;
use crate::session::with_ruleplan;

pub async fn physical(context: &SessionContext, sql: &str) -> String {
    let plan = context.sql(sql).await.unwrap().create_physical_plan().await;
    displayable(&*plan.unwrap()).indent(false).to_string()
}

/// Only the values of numeric attributes are numbers, and only those have a divisor.
async fn attributes() -> Pair {
    let pair = Pair::new(Ruleplan::default());
    pair.execute(
        "CREATE TABLE val (attr INT, v VARCHAR, d INT) AS VALUES (0, 'abc', 0), (1, '1', 1), (2, '2', 2);
         CREATE TABLE attr AS SELECT CAST(value AS INT) AS id,
            CASE WHEN value = 0 THEN 'text' ELSE 'num' END AS kind FROM generate_series(0, 199);
         CREATE TABLE item (id INT) AS VALUES (1), (2)",
    )
    .await;
    pair
}

#[tokio::test]
async fn an_expression_that_may_fail_sees_no_new_rows() {
    let (pair, numbers) = (
        attributes().await,
        "val JOIN attr ON val.attr = attr.id AND kind = 'num'",
    );
    let queries = [
        format!("SELECT item.id FROM {numbers} JOIN item ON item.id = CAST(v AS INT)"),
        format!("SELECT item.id FROM {numbers} JOIN item ON item.id <= 2 / d"),
        format!("SELECT item.id FROM {numbers} LEFT JOIN item ON item.id = 2 % d + 1"),
        format!("SELECT v FROM {numbers} WHERE CAST(v AS INT) IN (SELECT id FROM item)"),
        format!("SELECT v FROM {numbers} WHERE NOT EXISTS (SELECT 1 FROM item WHERE id > 2 / d)"),
        format!("SELECT n FROM (SELECT CAST(v AS INT) AS n FROM {numbers}) JOIN item ON n = id"),
        format!("SELECT sum(2 / d), avg(CAST(v AS INT)) FROM {numbers}"),
        format!("SELECT 2 / d, count(*) FROM {numbers} GROUP BY 1"),
        format!("SELECT v FROM {numbers} LEFT JOIN item ON item.id = d WHERE coalesce(item.id, 0) + 2 / d > 0"),
        "SELECT v FROM val JOIN item ON id = attr WHERE d = 7 AND 1 / (d - 7) > 0 UNION ALL SELECT 'x'".into(),
    ];
    for sql in queries {
        assert!(!pair.planned(&sql).await.rows.is_empty(), "{sql}");
    }
}

#[tokio::test]
async fn the_greatest_date_and_time_are_not_computed_with_early() {
    let pair = attributes().await;
    pair.execute(
        "CREATE TABLE term AS SELECT attr, CAST(CASE WHEN d = 0 THEN 2147483647 ELSE d END AS INT)::DATE AS day,
            arrow_cast(CASE WHEN d = 0 THEN 9223372036854775807 ELSE d * 86400 END, 'Timestamp(Second, None)') AS time FROM val",
    )
    .await;
    let conditions = [
        "item.id::DATE + INTERVAL '1 day' = day + INTERVAL '1 day'",
        "'1970-01-0' || (item.id + 1) = TRY_CAST(day AS VARCHAR)",
        "item.id::DATE = time::DATE",
    ];
    for on in conditions {
        let numbers = "term JOIN attr ON term.attr = attr.id AND kind = 'num'";
        let sql = format!("SELECT item.id FROM {numbers} JOIN item ON {on}");
        assert_eq!(pair.planned(&sql).await.rows.len(), 2, "{sql}");
    }
}

#[tokio::test]
async fn a_subquery_may_have_the_alias_of_ruleplans_plans() {
    let pair = attributes().await;
    for alias in ["__ruleplan", "__ruleplan_light", "__ruleplan_shared"] {
        let rows = "SELECT * FROM attr WHERE coalesce(id, 1) IN (SELECT id FROM item)";
        pair.same(&format!("SELECT id FROM ({rows}) {alias}")).await;
    }
}

#[tokio::test]
async fn a_users_function_with_the_name_of_a_built_in_one_may_fail() {
    let pair = attributes().await;
    let parse = |args: &[ColumnarValue]| args[0].cast_to(&DataType::Int32, None);
    let (text, int) = (vec![DataType::Utf8View], DataType::Int32);
    let function = create_udf("reverse", text, int, Volatility::Immutable, Arc::new(parse));
    for context in [&pair.plain, &pair.ours] {
        context.register_udf(function.clone());
    }
    let sql = "SELECT item.id FROM val JOIN attr ON val.attr = attr.id AND kind = 'num'
               JOIN item ON item.id = reverse(v)";
    assert_eq!(pair.planned(sql).await.rows.len(), 2);
}

#[tokio::test]
async fn joins_are_ordered_around_a_function_in_a_filter() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    let sql = "SELECT count(*) FROM lineitem, orders, customer WHERE l_orderkey = o_orderkey
               AND o_custkey = c_custkey AND c_custkey <= 10 AND 100 / c_custkey > 20";
    assert_eq!(pair.planned(sql).await.shape.last().unwrap(), "lineitem");
}

async fn with_little_memory() -> Pair {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(16 << 20, 1.0);
    let config = SessionConfig::new().with_target_partitions(2);
    let plain = SessionContext::new_with_config_rt(config, runtime.build_arc().unwrap());
    let pair = Pair::over(plain, Ruleplan::default());
    pair.execute("CREATE TABLE small AS SELECT value AS id FROM generate_series(1, 20000)")
        .await;
    pair
}

#[tokio::test]
async fn a_side_of_unknown_size_is_not_built() {
    let pair = with_little_memory().await;
    let sides = [
        "generate_series(1, 3000000)",
        "(SELECT value + 0 AS value FROM generate_series(1, 3000000) WHERE value % 7 <> 9)",
        "(SELECT value FROM generate_series(1, 3000000) UNION ALL SELECT 1)",
    ];
    for side in sides {
        pair.same(&format!(
            "SELECT max(id) FROM small JOIN {side} g ON id = g.value"
        ))
        .await;
        let reason = pair.fall_backs.take().remove(0);
        assert!(
            reason.starts_with("cannot read the statistics of generate_series"),
            "{reason}"
        );
    }
    // The join below it is Ruleplan's, and the one that is kept still gets DataFusion's choice.
    let sql = "SELECT max(a.id) FROM generate_series(1, 3000000) g
               JOIN (SELECT a.id FROM small a JOIN small b ON a.id = b.id) a ON id = g.value";
    pair.planned(sql).await;
}

#[tokio::test]
async fn a_large_table_is_not_built_on_a_guess_about_its_filter() {
    let pair = with_little_memory().await;
    pair.execute("CREATE TABLE large AS SELECT value AS n, value * 0 AS a, value * 0 AS b, value * 0 AS c FROM generate_series(1, 1500000)")
        .await;
    pair.same("SELECT max(id) FROM small JOIN large ON id = n WHERE a + 1 = 1 AND b + 1 = 1 AND c + 1 = 1")
        .await;
    assert!(pair.fall_backs.take()[0].contains("memory limit"));
}

#[tokio::test]
async fn nor_on_statistics_that_it_has_outgrown() {
    let pair = with_little_memory().await;
    let rows = "SELECT value, value * 0 FROM generate_series(1, 1500000)";
    pair.execute("CREATE TABLE large (n BIGINT, a BIGINT) AS VALUES (1, 0), (2, 1)")
        .await;
    let pair = pair.measured().await;
    pair.execute(&format!("INSERT INTO large {rows}")).await;
    pair.same("SELECT max(id) FROM small JOIN large ON id = n WHERE a = 0")
        .await;
}

#[tokio::test]
async fn fields_of_structs() {
    let pair = Pair::shop(Ruleplan::default()).await;
    pair.execute(
        "CREATE TABLE boxed AS SELECT id, named_struct('n', id, 'name', name) AS s FROM maker",
    )
    .await;
    let top = "(SELECT * FROM boxed ORDER BY id LIMIT 3)";
    let queries = [
        format!("SELECT get_field(t.s, 'n'), i.id FROM {top} t JOIN item i ON t.id = i.maker"),
        format!("SELECT get_field(t.s, 'name'), t.id FROM {top} t JOIN item i ON get_field(t.s, 'n') = i.maker WHERE get_field(t.s, 'n') > 0"),
        format!("SELECT get_field(a.s, 'n'), get_field(b.s, 'name') FROM {top} a LEFT JOIN boxed b ON a.id = b.id + 1"),
        "SELECT n FROM (SELECT id, get_field(s, 'n') AS n FROM boxed ORDER BY get_field(s, 'name') LIMIT 2) t JOIN item ON t.id = maker".into(),
    ];
    for sql in queries {
        assert!(!pair.planned(&sql).await.rows.is_empty(), "{sql}");
    }
}

#[tokio::test]
async fn keys_are_trusted_only_on_request() {
    let sql = "SELECT a.name, b.land FROM maker a JOIN maker b ON a.id = b.id";
    let trusting = Pair::shop(Ruleplan::default().trusting_keys()).await;
    assert_eq!(trusting.planned(sql).await.shape, ["Filter", "maker"]);

    let pair = Pair::shop(Ruleplan::default()).await;
    pair.execute("INSERT INTO maker VALUES (1, 'Again', 'no')")
        .await;
    assert_eq!(pair.planned(sql).await.rows.len(), 7);
    pair.planned("SELECT size FROM item WHERE maker IN (SELECT id FROM maker)")
        .await;
    pair.planned("SELECT size FROM item LEFT JOIN maker ON maker = maker.id")
        .await;
}

#[tokio::test]
async fn joins_stay_as_written_where_the_session_asks_for_that() {
    let pair = Pair::tpch(Ruleplan::default()).await;
    let sql = "SELECT count(*) FROM lineitem, orders, customer
               WHERE l_orderkey = o_orderkey AND o_custkey = c_custkey AND c_custkey <= 10";
    assert_ne!(
        physical(&pair.ours, sql).await,
        physical(&pair.plain, sql).await
    );
    for context in [&pair.plain, &pair.ours] {
        context
            .sql("SET datafusion.optimizer.join_reordering = false")
            .await
            .unwrap();
    }
    assert_eq!(
        physical(&pair.ours, sql).await,
        physical(&pair.plain, sql).await
    );
}

#[tokio::test]
async fn an_ordered_probe_side_needs_no_sort() {
    let (pair, folder) = (Pair::new(Ruleplan::default()), tempfile::tempdir().unwrap());
    let path = folder.path().join("ordered.csv");
    let rows = (0..100).map(|n| format!("{n},{}\n", n % 7));
    std::fs::write(&path, "a,c\n".to_owned() + &String::from_iter(rows)).unwrap();
    pair.execute(&format!(
        "CREATE EXTERNAL TABLE ordered (a INT, c INT) STORED AS CSV WITH ORDER (a ASC) LOCATION '{}'",
        path.display()
    ))
    .await;
    for context in [&pair.plain, &pair.ours] {
        context
            .sql("SET datafusion.optimizer.repartition_joins = false")
            .await
            .unwrap();
    }
    let queries = [
        "SELECT t2.a FROM ordered t1 JOIN ordered t2 ON t1.c = t2.c ORDER BY t2.a LIMIT 5",
        "SELECT t2.a AS z FROM ordered t1 JOIN ordered t2 ON t1.c = t2.c WHERE t2.a < 9 ORDER BY z",
        "SELECT t2.a, rank() OVER (ORDER BY t2.a) FROM ordered t1 JOIN ordered t2 ON t1.c = t2.c WHERE t2.a = t2.c",
    ];
    for sql in queries {
        pair.planned(sql).await;
        for context in [&pair.plain, &pair.ours] {
            let plan = physical(context, sql).await;
            assert!(!plan.contains("SortExec"), "{plan}");
        }
    }
}

#[tokio::test]
async fn nullability_is_that_after_all_of_datafusions_passes() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let queries = [
        "SELECT * FROM (SELECT m.name, i.id AS n FROM item i LEFT JOIN maker m ON maker = m.id) WHERE name > 'A'",
        "SELECT name FROM item i FULL JOIN maker m ON maker = m.id JOIN sale ON count = m.id",
        "SELECT name FROM maker UNION ALL SELECT land FROM (SELECT land, 1 AS one FROM maker) WHERE one = 2",
        "SELECT id, (SELECT count(*) FROM sale WHERE item = id) FROM item",
    ];
    for sql in queries {
        pair.planned(sql).await;
    }
}

fn clique(tables: usize) -> String {
    let joins = (1..tables).map(|at| format!(" JOIN maker t{at} ON t{at}.id = t0.id"));
    format!("SELECT count(*) FROM maker t0{}", String::from_iter(joins))
}

#[tokio::test]
async fn many_tables_on_one_key_get_a_bounded_search() {
    let (pair, stops) = (
        Pair::shop(Ruleplan::default()).await,
        Arc::new(std::sync::Mutex::new(Vec::new())),
    );
    let seen = stops.clone();
    let ruleplan = Ruleplan::default().on_report(move |report| {
        if let Report::Planned(outcome) = report {
            seen.lock().unwrap().push(outcome.stop());
        }
    });
    let found = answer(&with_ruleplan(&pair.plain, ruleplan), &clique(14))
        .await
        .unwrap();
    assert_eq!(serde_json::json!(found.rows), serde_json::json!([[4]]));
    let stops = stops.lock().unwrap();
    assert!(
        matches!(stops[..], [Stop::Limit("join_pairs") | Stop::Time]),
        "{stops:?}"
    );
}

#[tokio::test]
async fn joins_of_tiny_tables_are_kept_by_default() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let sql = "SELECT name FROM sale JOIN item ON item = item.id JOIN maker ON maker = maker.id";
    let plain = answer(&pair.plain, sql).await.unwrap();
    let default = with_ruleplan(&pair.plain, Ruleplan::default());
    assert_eq!(answer(&default, sql).await.unwrap().shape, plain.shape);
    assert_ne!(pair.planned(sql).await.shape, plain.shape);
}
