//! Where DataFusion's meaning is not ours, DataFusion's is kept.

use datafusion::prelude::col;
use ruleplan_datafusion::Ruleplan;
use serde_json::json;

use crate::pair::Pair;
use crate::rows::to_rows;

async fn all_planned(queries: &[&str]) {
    let pair = Pair::shop(Ruleplan::default()).await;
    for sql in queries {
        pair.planned(sql).await;
    }
}

#[tokio::test]
async fn arithmetic_wraps_and_keeps_its_types() {
    all_planned(&[
        "SELECT i.id FROM item i JOIN maker m ON i.maker = m.id WHERE i.size + 1 < i.size",
        "SELECT sum(size), avg(price), sum(price * count) / 3 FROM item JOIN sale ON item = id",
        "SELECT size + 1 FROM item JOIN sale ON item = id WHERE size = 9223372036854775807",
        "SELECT CASE WHEN count <> 0 THEN 6 / count END FROM sale JOIN item ON item = id",
        "SELECT CAST(price AS INT), TRY_CAST(size AS INT) FROM item JOIN maker ON size = maker.id",
        "SELECT price FROM item JOIN sale ON price > count WHERE price IN (1.25, 7.1)",
    ])
    .await;
}

#[tokio::test]
async fn zeros_and_nans() {
    all_planned(&[
        "SELECT a.id, b.id, b.weight FROM item a JOIN item b ON a.weight = b.weight WHERE a.weight = 0",
        "SELECT a.id FROM item a JOIN item b ON a.id = b.id WHERE NOT (a.weight < 1.5)",
        "SELECT a.id FROM item a WHERE weight IN (SELECT weight FROM item GROUP BY weight, size)",
        "SELECT m.id, far FROM (SELECT id, id / 0.0 AS far FROM maker) m JOIN item ON maker = m.id GROUP BY 1, 2",
        "SELECT min(weight), max(weight), count(DISTINCT weight) FROM item JOIN sale ON item = id",
    ])
    .await;
}

#[tokio::test]
async fn nulls_in_joins() {
    all_planned(&[
        "SELECT id FROM maker WHERE id NOT IN (SELECT maker FROM item)",
        "SELECT i.id FROM item i, sale WHERE item = i.id AND maker NOT IN (SELECT id FROM maker)",
        "SELECT size FROM item INTERSECT SELECT size FROM item WHERE id > 10",
        "SELECT maker FROM item EXCEPT SELECT count FROM sale",
        "SELECT i.id, m.id FROM item i JOIN sale ON size IS NOT DISTINCT FROM count JOIN maker m ON m.id = maker",
        "SELECT id FROM item WHERE size = 1 OR EXISTS (SELECT 1 FROM sale WHERE item = id)",
        "SELECT id, (SELECT count(*) FROM sale WHERE item = id) FROM item",
        "SELECT * FROM maker m FULL JOIN item i ON m.id = i.maker RIGHT JOIN sale ON item = i.id",
        "SELECT * FROM maker RIGHT ANTI JOIN item ON maker.id = maker",
    ])
    .await;
}

#[tokio::test]
async fn names_types_and_nullability() {
    all_planned(&[
        "SELECT m.id, i.id, m.id AS again, 1, NULL FROM maker m JOIN item i ON maker = m.id",
        r#"SELECT name AS "a.b#1", land AS "Land" FROM maker JOIN item ON maker = maker.id"#,
        "SELECT maker, land FROM item JOIN maker ON maker = maker.id WHERE maker = 2 AND land = 'uk'",
        "SELECT * FROM maker JOIN item USING (id) UNION ALL SELECT * FROM maker LEFT JOIN item USING (id)",
        "SELECT count(*) FROM maker, item",
    ])
    .await;
}

#[tokio::test]
async fn other_arrow_types() {
    let pair = Pair::shop(Ruleplan::default()).await;
    pair.execute(
        "CREATE TABLE odd AS SELECT arrow_cast(id, 'UInt8') AS small, arrow_cast(land, 'Utf8') AS plain,
            arrow_cast(name, 'LargeUtf8') AS large, arrow_cast(land, 'Dictionary(Int32, Utf8)') AS coded,
            arrow_cast(id, 'Timestamp(ns)') AS nanos, arrow_cast(id, 'Timestamp(s, \"+02:00\")') AS zoned,
            arrow_cast(id, 'Decimal128(38, 30)') AS wide, named_struct('n', id) AS nested FROM maker",
    )
    .await;
    let conditions = [
        "a.plain = b.coded AND a.plain = 'uk'",
        "a.coded = b.coded AND b.coded <> 'fi'",
        "a.large = b.large AND b.large IN ('Aho', 'Bell', 'x', 'y') AND a.large LIKE '%l'",
        "a.small = b.small AND a.small > 1",
        "a.nanos = b.nanos AND a.nanos > arrow_cast(2, 'Timestamp(ns)')",
        "a.nanos = b.nanos AND a.nanos < TIMESTAMP '2000-01-01 00:00:00'",
        "a.zoned = b.zoned AND a.zoned = arrow_cast(2, 'Timestamp(s, \"+02:00\")')",
        "a.wide = b.wide AND get_field(a.nested, 'n') < 3",
    ];
    for condition in conditions {
        let found = pair
            .planned(&format!("SELECT * FROM odd a, odd b WHERE {condition}"))
            .await;
        assert!(!found.rows.is_empty(), "{condition}");
    }
}

#[tokio::test]
async fn a_column_stays_nullable_when_its_nulls_are_gone() {
    let pair = Pair::shop(Ruleplan::default()).await;
    pair.execute(
        "CREATE TABLE kinds AS SELECT id, arrow_cast(name, 'Dictionary(Int32, Utf8)') AS coded,
            named_struct('n', id) AS nested, arrow_cast(name, 'Binary') AS bytes,
            arrow_cast(id, 'Float32') AS single, INTERVAL '1' DAY AS span FROM maker",
    )
    .await;
    // Only Ruleplan sees that the semi join drops the padded rows.
    let sql = "SELECT kinds.* FROM item LEFT JOIN kinds ON maker = kinds.id
               WHERE kinds.id IN (SELECT count FROM sale)";
    assert_eq!(pair.planned(sql).await.rows.len(), 4);
}

#[tokio::test]
async fn order_is_kept() {
    all_planned(&[
        "SELECT name FROM maker JOIN item ON maker = maker.id ORDER BY size DESC NULLS LAST, item.id -- ordered",
        "SELECT id + 1 FROM (SELECT id FROM item ORDER BY size NULLS FIRST, id LIMIT 4 OFFSET 1) WHERE id > 0 -- ordered",
        "SELECT array_agg(i.id ORDER BY i.id DESC) FROM item i JOIN maker m ON maker = m.id",
        "SELECT name FROM (SELECT * FROM item ORDER BY id LIMIT 2) i JOIN maker m ON maker = m.id WHERE size > 0",
    ])
    .await;
}

#[tokio::test]
async fn a_data_frame_keeps_the_order_of_an_earlier_sort() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let joined = pair
        .ours
        .sql("SELECT i.id, name FROM item i JOIN maker m ON maker = m.id")
        .await
        .unwrap();
    let sorted = joined.sort(vec![col("id").sort(false, false)]).unwrap();
    let names = sorted
        .filter(col("name").is_not_null())
        .unwrap()
        .select_columns(&["name"])
        .unwrap();
    let rows = to_rows(&names.limit(0, Some(3)).unwrap().collect().await.unwrap()).unwrap();
    assert_eq!(json!(rows), json!([["Cruz"], ["Bell"], ["Aho"]]));
}

#[tokio::test]
async fn statements_that_change_tables() {
    let pair = Pair::shop(Ruleplan::default()).await;
    let statements = [
        "CREATE TABLE sold AS SELECT id, count FROM item JOIN sale ON item = id WHERE id < 12",
        "INSERT INTO sold SELECT i.id, m.id FROM item i JOIN maker m ON maker = m.id WHERE land = 'uk'",
        "DELETE FROM sold WHERE count = 1",
        "UPDATE sold SET count = 7 WHERE id = 11",
        "CREATE VIEW named AS SELECT sold.id, count, maker FROM sold JOIN item ON sold.id = item.id",
        "PREPARE by_maker(INT) AS SELECT named.id, count FROM named JOIN maker m ON maker = m.id WHERE m.id <= $1",
    ];
    for sql in statements {
        pair.ours.sql(sql).await.unwrap().collect().await.unwrap();
    }
    let frame = pair
        .ours
        .sql("EXECUTE by_maker(2)")
        .await
        .unwrap()
        .sort_by(vec![col("id")])
        .unwrap();
    let rows = to_rows(&frame.collect().await.unwrap()).unwrap();
    assert_eq!(json!(rows), json!([[10, 3], [11, 7], [12, 2]]));
    assert_eq!(pair.fall_backs.take(), [""; 0]);
}
