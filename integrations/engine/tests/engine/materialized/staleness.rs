//! No plan reads a view after its tables have changed.

use std::fs::File;
use std::time::{Duration, SystemTime};

use ruleplan_engine::{Database, SqliteSource};
use ruleplan_sql::PlanCache;

use super::stars::{star, verdict};
use super::storing;
use crate::{folder, run, spell};

const VIEW: &str = "select shop, count(*) from sales group by shop";
const COUNT: &str = "select count(*) from sales";

#[test]
fn a_write_makes_a_view_stale_until_it_is_marked_fresh() {
    let database = storing(star(), VIEW);
    let cache = PlanCache::new(database.planner().unwrap().build().unwrap(), 8);
    let execute = |sql: &str| {
        let (plan, cx) = (cache.prepare(&database, sql).unwrap(), rules::new_cx());
        spell(
            &database
                .executor()
                .run(&cx, &plan.open(&cx).unwrap())
                .unwrap(),
        )
    };
    let kept = cache.prepare(&database, COUNT).unwrap();
    let unstorable = serde_json::to_string(&kept).unwrap_err().to_string();
    assert!(
        unstorable.contains("reads the materialized view main.stored"),
        "{unstorable}"
    );

    execute("delete from sales where id < 0");
    execute("update items set kind = 5");
    assert_eq!(verdict(&database, COUNT), "main.stored is used.");
    execute("delete from sales where id < 10");
    assert_eq!(execute(COUNT), "2990");
    assert!(verdict(&database, COUNT).contains("it is stale"));
    let outdated = kept.open(&rules::new_cx()).unwrap_err().to_string();
    assert!(outdated.contains("main.stored is stale"), "{outdated}");

    execute("delete from stored");
    execute(&format!("insert into stored {VIEW}"));
    let views = database.materialized_views().unwrap();
    views.iter().for_each(|view| view.mark_fresh());
    assert_eq!(verdict(&database, COUNT), "main.stored is used.");
    assert_eq!(run(&database, COUNT).unwrap().1, "2990");
    views.iter().for_each(|view| view.mark_stale());
    assert!(verdict(&database, COUNT).contains("it was marked stale"));
}

#[test]
fn a_write_before_the_first_plan_counts_too() {
    let (database, cx) = (storing(star(), VIEW), rules::new_cx());
    let write = ruleplan_sql::bind_statement(&cx, &database, "delete from sales where id = 1", &[]);
    database.executor().run(&cx, &write.unwrap()).unwrap();
    assert_eq!(run(&database, COUNT).unwrap().1, "2999");
}

#[test]
fn a_file_that_is_newer_than_the_views_makes_it_stale() {
    let sales = format!("shop\n{}", "1\n".repeat(100));
    let files = folder(&[("sales.csv", &sales), ("stored.csv", "shop,n\n1,100\n")]);
    let database = Database::open(files.path())
        .unwrap()
        .with_materialized_view("stored", VIEW);
    let touch = |name: &str, seconds| {
        let file = File::options()
            .write(true)
            .open(files.path().join(name))
            .unwrap();
        file.set_modified(SystemTime::now() + Duration::from_secs(seconds))
            .unwrap();
    };
    assert_eq!(verdict(&database, COUNT), "stored is used.");
    let file = files.path().join("views.db");
    let script = "create table kept (shop int, n int); insert into kept values (1, 100)";
    rusqlite::Connection::open(&file)
        .unwrap()
        .execute_batch(script)
        .unwrap();
    let in_sqlite = Database::open(files.path()).unwrap();
    let in_sqlite = in_sqlite
        .with_source("db", SqliteSource::open(&file).unwrap())
        .with_materialized_view("kept", VIEW);
    touch("sales.csv", 10);
    assert!(verdict(&in_sqlite, COUNT).contains("sales.csv has changed since"));
    assert!(verdict(&database, COUNT).contains("sales.csv has changed since"));
    touch("stored.csv", 20);
    assert_eq!(verdict(&database, COUNT), "stored is used.");
}
