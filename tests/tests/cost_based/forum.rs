//! A forum whose data is skewed and correlated, as real data is.

use std::fmt::Write;
use std::sync::LazyLock;

use fastrand::Rng;
use ruleplan_engine::Database;
use rules::catalog::{Catalog, Relation, Schema, TableStatistics};
use tempfile::TempDir;

const SCHEMA: &str = "
    create table users (id int primary key, country int, city int, name varchar(20), age int);
    create table posts (user_id int, seq int, day date, topic int, forum int, score int);
    create table votes (user_id int, seq int, kind int);
    create table badges (user_id int, badge int);
    create table topics (topic int primary key, area int);";

/// Below `count`, with the low numbers far more often.
fn skewed(rng: &mut Rng, count: u32) -> u32 {
    (f64::from(count) * rng.f64().powi(3)) as u32
}

/// The users with low ids write and earn the most, and are older. A city lies in one country.
pub fn write_files() -> TempDir {
    let mut rng = Rng::with_seed(1);
    let mut files = [
        "id,country,city,name,age",
        "user_id,seq,day,topic,forum,score",
        "user_id,seq,kind",
        "user_id,badge",
        "topic,area",
    ]
    .map(|header| format!("{header}\n"));
    let [users, posts, votes, badges, topics] = &mut files;
    for id in 0..3000 {
        let (city, age) = (skewed(&mut rng, 200), 70 - id / 60 + rng.u32(..5));
        let prefix = if id % 10 == 0 { "dr" } else { "mx" };
        writeln!(
            users,
            "{id},{},{city},{prefix}{},{age}",
            city / 10,
            id % 700
        )
        .unwrap();
        for seq in 0..2 + 1500 / (id + 15) {
            let (topic, month) = (skewed(&mut rng, 100), 12 - skewed(&mut rng, 12));
            let score = (topic > 0).then(|| skewed(&mut rng, 500).to_string());
            writeln!(
                posts,
                "{id},{seq},2024-{month}-{},{topic},{},{}",
                rng.u8(1..29),
                topic / 5,
                score.unwrap_or_default()
            )
            .unwrap();
            for _ in 0..if id < 1000 { rng.u8(..4) } else { 0 } {
                writeln!(votes, "{id},{seq},{}", rng.u8(..3)).unwrap();
            }
        }
    }
    for _ in 0..1000 {
        writeln!(badges, "{},{}", skewed(&mut rng, 600), rng.u8(..10)).unwrap();
    }
    (0..100).for_each(|topic| writeln!(topics, "{topic},{}", topic / 10).unwrap());
    let folder = tempfile::tempdir().unwrap();
    for (table, rows) in ["users", "posts", "votes", "badges", "topics"]
        .iter()
        .zip(files)
    {
        std::fs::write(folder.path().join(format!("{table}.csv")), rows).unwrap();
    }
    std::fs::write(folder.path().join("schema.sql"), SCHEMA).unwrap();
    folder
}

/// The analyzed forum. Its rows are in memory, so that no folder outlives the tests.
static FORUM: LazyLock<Schema> = LazyLock::new(|| {
    let folder = write_files();
    Database::open(folder.path())
        .unwrap()
        .analyze(|_| {})
        .unwrap();
    let database = Database::open(folder.path()).unwrap();
    database
        .relation_names()
        .iter()
        .fold(Schema::default(), |schema, name| {
            let Ok(Some(Relation::Table(table))) = database.relation(&[name]) else {
                panic!("{name} is no table");
            };
            let stored = ruleplan_engine::memory_table(
                table.to_builder(),
                run(&database, &format!("select * from {name}")),
            )
            .unwrap();
            schema.with_table(
                stored
                    .to_builder()
                    .statistics(table.statistics().clone())
                    .build()
                    .unwrap(),
            )
        })
});

/// The forum, with the statistics of each table changed by `edit`.
pub fn forum_with(edit: impl Fn(&mut TableStatistics)) -> Schema {
    FORUM.tables().fold(Schema::default(), |schema, table| {
        let mut statistics = table.statistics().clone();
        edit(&mut statistics);
        schema.with_table(table.to_builder().statistics(statistics).build().unwrap())
    })
}

pub fn run(catalog: &dyn Catalog, sql: &str) -> Vec<Vec<rules::scalar::Value>> {
    let planner = rules::planner().build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, catalog, sql).unwrap();
    let plan = rules::optimize(&planner, &mut cx, &query).unwrap().plan();
    ruleplan_engine::Executor::default()
        .run(&cx, &query.with_plan(plan))
        .unwrap()
}
