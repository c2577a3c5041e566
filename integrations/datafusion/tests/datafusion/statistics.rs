//! Where statistics come from.

use std::sync::{Arc, Mutex};

use datafusion::prelude::CsvReadOptions;
use planner_runtime::{Cx, Pass, Plan, Program};
use ruleplan_datafusion::{Ruleplan, collect_statistics, planner, save_statistics};
use rules::algebra::Scan;
use rules::catalog::{StatisticsFile, TableStatistics};
use serde_json::{Value, json};

use crate::pair::Pair;

/// The statistics that the planner was last given for one table.
#[derive(Clone, Default)]
struct Seen(Arc<Mutex<TableStatistics>>);

impl Seen {
    fn of(&self, table: &'static str) -> Ruleplan {
        let seen = self.clone();
        let spy = Pass::new("spy", move |cx: &Cx, plan: Plan| {
            let scans = cx
                .post_order(plan)
                .into_iter()
                .filter_map(|node| cx.get::<Scan>(node.plan()));
            for scan in scans.filter(|scan| scan.table.name() == table) {
                *seen.0.lock().unwrap() = scan.table.statistics().clone();
            }
            plan
        });
        Ruleplan::new(
            planner()
                .program(|standard| Program::new().then(spy).then(standard))
                .build()
                .unwrap(),
        )
    }

    fn get(&self) -> TableStatistics {
        self.0.lock().unwrap().clone()
    }
}

const ORDERS: &str = "SELECT count(*) FROM lineitem JOIN orders ON l_orderkey = o_orderkey";

#[tokio::test]
async fn parquet_gives_rows_bounds_and_nulls() {
    let seen = Seen::default();
    Pair::tpch(seen.of("lineitem")).await.planned(ORDERS).await;
    let (table, order_key, line_number) = (seen.get(), 0, 3);
    assert_eq!(table.rows, Some(60175.0));
    let line = table.column(line_number);
    assert_eq!((&line.min, &line.max), (&Some(1.into()), &Some(7.into())));
    assert_eq!((line.nulls, line.distinct), (Some(0.0), Some(7.0)));
    assert_eq!(table.column(order_key).distinct, Some(15000.0));
}

#[tokio::test]
async fn saved_statistics_come_first() {
    let seen = Seen::default();
    let saved = r#"{"tables": {"lineitem": {"columns": {"l_linenumber": {"distinct": 3}}}}}"#;
    let ruleplan = seen
        .of("lineitem")
        .with_statistics(StatisticsFile::parse(saved).unwrap());
    Pair::tpch(ruleplan).await.planned(ORDERS).await;
    assert_eq!(
        (seen.get().rows, seen.get().column(3).distinct),
        (Some(60175.0), Some(3.0))
    );
}

#[tokio::test]
async fn a_table_that_grows_is_seen_as_it_is() {
    let seen = Seen::default();
    let pair = Pair::shop(seen.of("sale")).await;
    for rows in [9.0, 18.0] {
        pair.planned("SELECT id FROM item JOIN sale ON item = id")
            .await;
        assert_eq!(seen.get().rows, Some(rows));
        pair.execute("INSERT INTO sale SELECT * FROM sale").await;
    }
}

#[tokio::test]
async fn only_the_partitions_that_are_read_count() {
    let (seen, folder) = (Seen::default(), tempfile::tempdir().unwrap());
    let (pair, path) = (Pair::shop(seen.of("daily")).await, folder.path().display());
    pair.execute(&format!(
        "COPY (SELECT item, CAST(count AS VARCHAR) AS part FROM sale WHERE count > 0)
            TO '{path}/' STORED AS PARQUET PARTITIONED BY (part);
         CREATE EXTERNAL TABLE daily STORED AS PARQUET PARTITIONED BY (part) LOCATION '{path}/'"
    ))
    .await;
    for (condition, rows) in [("part = '3'", 3.0), ("true", 7.0)] {
        pair.planned(&format!(
            "SELECT id FROM item JOIN daily ON item = id WHERE {condition}"
        ))
        .await;
        assert_eq!(seen.get().rows, Some(rows), "{condition}");
    }
    pair.planned("SELECT a.item FROM daily a JOIN daily b ON a.item = b.item WHERE a.part = '1' AND b.part > '1'").await;
}

#[tokio::test]
async fn csv_rows_are_estimated_from_the_size_of_the_file() {
    let (seen, folder) = (Seen::default(), tempfile::tempdir().unwrap());
    let (pair, path) = (
        Pair::shop(seen.of("log")).await,
        folder.path().join("log.csv"),
    );
    std::fs::write(
        &path,
        "who,what\n".to_owned() + &"1,something long\n".repeat(1000),
    )
    .unwrap();
    pair.plain
        .register_csv("log", path.to_str().unwrap(), CsvReadOptions::new())
        .await
        .unwrap();
    pair.planned("SELECT count(*) FROM log JOIN maker ON who = id")
        .await;
    assert!((500.0..2000.0).contains(&seen.get().rows.unwrap()));
}

#[tokio::test]
async fn collected_statistics_are_saved() {
    let (pair, folder) = (
        Pair::shop(Ruleplan::default()).await,
        tempfile::tempdir().unwrap(),
    );
    pair.execute("CREATE TABLE \"Odd\" AS SELECT named_struct('n', id) AS \"A.b\" FROM maker")
        .await;
    let path = folder.path().join("stats.json");
    save_statistics(&pair.plain, &path).await.unwrap();
    let saved: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let sale = json!({"rows": 9, "columns": {
        "item": {"distinct": 5, "nulls": 1, "min": 10, "max": 99},
        "count": {"distinct": 4, "nulls": 1, "min": 0, "max": 3},
        "day": {"distinct": 4, "nulls": 2, "min": "2023-12-31", "max": "2024-03-01"},
    }});
    let found = &saved["tables"]["sale"];
    assert!(found["rows"] == sale["rows"] && !found["sample"].is_null());
    for (name, figures) in sale["columns"].as_object().unwrap() {
        for (figure, value) in figures.as_object().unwrap() {
            assert_eq!(found["columns"][name][figure], *value, "{name} {figure}");
        }
    }
    assert_eq!(
        saved["tables"]["Odd"],
        json!({"rows": 4, "columns": {"A.b": {"nulls": 0}}})
    );
}

#[tokio::test]
async fn collected_samples_are_decoded_once() {
    let (seen, mut pair) = (Seen::default(), Pair::shop(Ruleplan::default()).await);
    let collected = collect_statistics(&pair.plain).await.unwrap();
    pair = Pair::over(pair.plain, seen.of("sale").with_statistics(collected));
    let mut addresses = Vec::new();
    for _ in 0..2 {
        pair.planned("SELECT id FROM item JOIN sale ON item = id")
            .await;
        let sample = seen.get().sample.unwrap();
        assert_eq!(sample.len(), 9);
        let (first, _) = sample.column(0).unwrap().next().unwrap();
        addresses.push((std::ptr::from_ref(first).addr(), sample.clone()));
    }
    assert_eq!(addresses[0].0, addresses[1].0);
}

/// A table `many` of a hundred files with ten rows each.
async fn with_many_files(seen: &Seen, folder: &std::path::Path) -> Pair {
    let (pair, path) = (Pair::shop(seen.of("many")).await, folder.display());
    pair.execute(&format!(
        "COPY (SELECT value AS n, CAST(value % 100 AS VARCHAR) AS part FROM generate_series(1, 1000))
            TO '{path}/' STORED AS PARQUET PARTITIONED BY (part);
         CREATE EXTERNAL TABLE many STORED AS PARQUET PARTITIONED BY (part) LOCATION '{path}/'"
    ))
    .await;
    pair
}

#[tokio::test]
async fn many_files_are_listed_by_the_query_planner_and_remembered() {
    let (seen, folder) = (Seen::default(), tempfile::tempdir().unwrap());
    let pair = with_many_files(&seen, folder.path()).await;
    let sql = "SELECT id FROM many JOIN item ON n = id";
    assert!(!pair.plan(sql).await.contains("__ruleplan"));
    pair.planned(sql).await;
    assert_eq!(seen.get().rows, Some(1000.0));

    let insert = pair.ours.sql("INSERT INTO many VALUES (10, 'new')").await;
    insert.unwrap().collect().await.unwrap();
    pair.planned(sql).await;
    assert_eq!(seen.get().rows, Some(1001.0));
}

#[tokio::test]
async fn no_file_is_listed_for_a_scan_with_a_limit() {
    let (seen, folder) = (Seen::default(), tempfile::tempdir().unwrap());
    let pair = with_many_files(&seen, folder.path()).await;
    let plan = pair
        .plan("SELECT id FROM many LEFT JOIN item ON n = id LIMIT 5")
        .await;
    assert!(plan.contains("__ruleplan"), "{plan}");
    assert_eq!(seen.get().rows, Some(5.0));
}

#[tokio::test]
async fn a_category_that_is_joined_on_is_not_taken_for_a_key() {
    let seen = Seen::default();
    let pair = Pair::shop(seen.of("maker")).await;
    let sql = "SELECT b.id FROM maker a JOIN maker b ON a.land = b.land WHERE a.land = 'uk'";
    pair.planned(sql).await;
    assert_eq!(seen.get().column(2).distinct, Some(20.0));
}
