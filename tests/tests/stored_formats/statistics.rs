//! Version 2 of `stats.json`, with its samples, common values and histograms.

use rules::catalog::{
    ColumnStatistics, CommonValues, Histogram, Sampler, StatisticsFile, Table, TableStatistics,
};
use rules::scalar::Value;

const STORED: &str = include_str!("v0_2/stats.json");
const COLUMNS: &str = "id int, name text, price numeric(8, 2), ratio double precision, day date, stamp timestamp, span interval, paid boolean";

fn table(columns: &str) -> Table {
    let schema = ruleplan_sql::read_schema(&format!("create table t ({columns})")).unwrap();
    schema.table("t").unwrap().clone()
}

/// What the file was written from. The sample depends on the hash of its key.
fn statistics(table: &Table) -> TableStatistics {
    let row = |n: u32| {
        let day = format!("2024-01-{}", 1 + n % 28);
        let texts = [
            (n / 2).to_string(),
            format!("\"é{n}"),
            format!("{}.50", n % 9),
            format!("{}e-7", n % 5),
            day.clone(),
            format!("{day} 08:00:00.25"),
            format!("{} months", n % 3),
            n.is_multiple_of(2).to_string(),
        ];
        let values = texts
            .iter()
            .zip(table.columns())
            .map(|(text, column)| Value::parse(text, column.data_type).unwrap());
        values
            .map(|value| {
                if n.is_multiple_of(50) {
                    Value::Null
                } else {
                    value
                }
            })
            .collect::<Vec<_>>()
    };
    let mut sampler = Sampler::new(0..table.columns().len(), 300).by_key(0);
    (0..900).for_each(|n| {
        sampler.add_favoured(
            row(n),
            if n < 20 { 4.0 } else { 1.0 },
            if n < 10 { 200.0 } else { 2.0 },
        )
    });
    let columns = row(1).into_iter().zip(row(2)).map(|(a, b)| {
        let mut column = ColumnStatistics::default();
        column.common = Some(CommonValues::new([(a.clone(), 0.125)]));
        column.histogram = Histogram::new([a, b]);
        column
    });
    let mut statistics = TableStatistics::new(Some(900.0), columns.collect());
    statistics.sample = Some(sampler.finish());
    statistics
}

#[test]
fn values_of_every_type_keep_their_meaning() {
    let table = table(COLUMNS);
    let (expected, mut written) = (statistics(&table), StatisticsFile::default());
    written.insert(&table, &expected);
    for json in [STORED, &written.to_json()] {
        assert_eq!(
            StatisticsFile::parse(json).unwrap().read_table(&table),
            Ok(expected.clone())
        );
    }
}

#[test]
fn a_changed_table_keeps_the_parts_that_still_fit() {
    let read = |columns| {
        StatisticsFile::parse(STORED)
            .unwrap()
            .read_table(&table(columns))
            .unwrap()
    };
    let changed = read("added int, name int, id int");
    let sample = changed.sample.as_ref().unwrap();
    assert_eq!(
        [0, 1, 2].map(|position| sample.column(position).is_some()),
        [false, false, true]
    );
    assert_eq!(
        [0, 1, 2].map(|position| changed.column(position).common.is_some()),
        [false, false, true]
    );
    for without_key in ["name text", "id text", "id double precision"] {
        assert_eq!(read(without_key).sample, None, "{without_key}");
    }
}

#[test]
fn a_changed_character_in_a_packed_part_is_found() {
    let (table, mut rng) = (table(COLUMNS), fastrand::Rng::with_seed(1));
    let expected = statistics(&table);
    for (start, _) in STORED.match_indices("\"eJ") {
        let at = start + 1 + rng.usize(..STORED[start + 1..].find('"').unwrap());
        let json = format!(
            "{}{}{}",
            &STORED[..at],
            rng.alphanumeric(),
            &STORED[at + 1..]
        );
        match StatisticsFile::parse(&json).unwrap().read_table(&table) {
            Ok(read) => assert_eq!(read, expected),
            Err(error) => assert!(error.to_string().contains("is damaged"), "{error}"),
        }
    }
}
