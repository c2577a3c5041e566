//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use ruleplan_engine::{Database, MemorySource};
use rules::PlanText;
use rules::algebra::Direction;
use rules::catalog::Table;
use rules::scalar::DataType;

use crate::{Failure, folder, spell};

fn staff() -> Database {
    let team = Table::builder("team")
        .column("id", DataType::Integer)
        .column("name", DataType::Text(Some(4)))
        .column("since", DataType::Date)
        .column_default(2, "date '2020-01-01' + 1")
        .primary_key([0])
        .unique([1])
        .order([(0, Direction::ASCENDING)]);
    let member = Table::builder("member")
        .column("team", DataType::Integer)
        .required_column("pay", DataType::decimal(5, 1))
        .foreign_key([0], "team", [0])
        .index("by_pay", [(1, Direction::ASCENDING)]);
    let source = MemorySource::default().with_table(team, Vec::new());
    let source = source.and_then(|source| source.with_table(member, Vec::new()));
    let database = Database::new().with_source("staff", source.unwrap());
    for sql in [
        "insert into team values (2, 'b', '2024-02-29'), (1, 'a', default), (3, null, null)",
        "insert into member values (1, 10), (1, 10), (2, 20.06), (null, 30)",
    ] {
        run(&database, sql).unwrap();
    }
    database
}

fn planned(database: &Database, sql: &str) -> Result<(String, String), Failure> {
    let planner = database.planner()?.build()?;
    let mut cx = planner.context();
    let query = ruleplan_sql::bind_statement(&cx, database, sql, &[])?;
    let plan = rules::optimize(&planner, &mut cx, &query)?.plan();
    let mut rows = database.executor().run(&cx, &query.with_plan(plan))?;
    if query.order.is_empty() {
        rows.sort();
    }
    Ok((PlanText::new(&cx, plan).to_string(), spell(&rows)))
}

fn run(database: &Database, sql: &str) -> Result<String, Failure> {
    Ok(planned(database, sql)?.1)
}

fn contents(database: &Database) -> [String; 2] {
    let queries = ["select * from team order by id", "select * from member"];
    queries.map(|sql| run(database, sql).unwrap())
}

const TEAMS: &str = "1,a,2020-01-02; 2,b,2024-02-29; 3,NULL,NULL";
const MEMBERS: &str = "1,10.0; 1,10.0; 2,20.1; NULL,30.0";

#[test]
fn writes_change_their_rows_and_return_them() {
    assert_eq!(contents(&staff()), [TEAMS, MEMBERS]);
    for (sql, returned, members) in [
        (
            "insert into member select team, pay + 1 from member where pay < 15 returning pay",
            "11.0; 11.0",
            "1,10.0; 1,10.0; 1,11.0; 1,11.0; 2,20.1; NULL,30.0",
        ),
        (
            "update member set pay = pay * 2 where pay < 25 returning (select max(pay) from member) - pay",
            "-10.2; 10.0; 10.0",
            "1,20.0; 1,20.0; 2,40.2; NULL,30.0",
        ),
        (
            "update member m set (team, pay) = (3, pay + 1) from team t where t.id >= m.team returning m.*",
            "3,11.0; 3,11.0; 3,21.1",
            "3,11.0; 3,11.0; 3,21.1; NULL,30.0",
        ),
        (
            "with low as (select avg(pay) a from member) delete from member using low, team where pay < a returning pay",
            "10.0; 10.0",
            "2,20.1; NULL,30.0",
        ),
        ("delete from member where false", "", MEMBERS),
        (
            "merge into member m using (values (1, 0), (2, 5), (3, 2), (4, 0)) s (id, by) on m.team = s.id
            when matched and s.by = 0 then delete
            when matched then update set pay = pay / s.by
            when not matched and id = 4 then do nothing
            when not matched then insert (pay, team) values (10 / s.by, id) returning s.id, pay",
            "1,10.0; 1,10.0; 2,4.0; 3,5.0",
            "2,4.0; 3,5.0; NULL,30.0",
        ),
    ] {
        let database = staff();
        assert_eq!(run(&database, sql).unwrap(), returned, "{sql}");
        assert_eq!(contents(&database), [TEAMS, members], "{sql}");
    }
}

#[test]
fn keys_hold_at_the_end_of_a_statement() {
    let database = staff();
    run(&database, "update team set id = 4 - id").unwrap();
    let teams = "1,NULL,NULL; 2,b,2024-02-29; 3,a,2020-01-02";
    assert_eq!(contents(&database)[0], teams);
    let by_key = run(&database, "select id from team where name = 'a'");
    assert_eq!(by_key.unwrap(), "3");
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let database = staff();
    for (sql, cause) in [
        (
            "insert into team (id) values (4), (1)",
            "two rows would have (id) = (1)",
        ),
        (
            "update team set name = 'x'",
            "two rows would have (name) = ('x')",
        ),
        (
            "insert into team values (4, 'abcde')",
            "too long for VARCHAR(4)",
        ),
        ("insert into member default values", "pay must not be NULL"),
        (
            "update member set team = team * 2",
            "(team) = (4) has no partner",
        ),
        (
            "delete from team where id > 1",
            "member still refers to (id) = (2)",
        ),
        (
            "delete from member returning 1 / (team - 2)",
            "division by zero",
        ),
        (
            "merge into team using member on id = team when matched then update set since = null",
            "one row twice",
        ),
        ("update team set id = name", "for the column id"),
        ("update team set id = 1, id = 2", "gets two values"),
        (
            "insert into team (id) values (1, 2)",
            "2 values for 1 columns",
        ),
        ("update team set id = max(id)", "not allowed in SET"),
        ("delete from (select 1) t", "only a table can be changed"),
        (
            "insert into team values (1) on conflict do nothing",
            "ON CONFLICT is not supported",
        ),
        (
            "merge into team using member on false when not matched then insert values (id)",
            "cannot be read",
        ),
    ] {
        let error = run(&database, sql).unwrap_err().to_string();
        assert!(error.contains(cause), "{sql}: {error}");
        assert_eq!(contents(&database), [TEAMS, MEMBERS], "{sql}");
    }
}

#[test]
fn an_input_that_reads_the_table_ends_before_the_first_change() {
    for (sql, is_buffered) in [
        ("update member set pay = pay + 1 where pay > 25", true),
        ("insert into member select * from member", true),
        (
            "insert into member select id, 1 from team where id not in (select 7 from member)",
            true,
        ),
        ("insert into member select id, 1 from team", false),
    ] {
        let (plan, _) = planned(&staff(), sql).unwrap();
        let below = plan.lines().nth(1).unwrap();
        assert_eq!(below.trim() == "Buffer", is_buffered, "{plan}");
    }
}

#[test]
fn files_are_read_only_and_bind_takes_no_write() {
    let folder = folder(&[("t.csv", "n\n1\n")]);
    let database = Database::open(folder.path()).unwrap();
    let error = run(&database, "delete from t").unwrap_err().to_string();
    assert!(error.contains("the table t is read-only"), "{error}");
    for sql in ["delete from t", "with u as (select 1) delete from t"] {
        let error = ruleplan_sql::bind(&rules::new_cx(), &database, sql).unwrap_err();
        assert!(error.message().starts_with("only queries"), "{error}");
    }
}

#[test]
fn defaults_come_from_the_schema() {
    let schema =
        "create table t (a int default 1 + 2 not null, b text default 'x'::text, c int, d serial);
        alter table t alter column c set default -4;";
    let table = ruleplan_sql::read_schema(schema)
        .unwrap()
        .table("t")
        .unwrap()
        .to_builder();
    let source = MemorySource::default().with_table(table, Vec::new());
    let database = Database::new().with_source("s", source.unwrap());
    let row = run(&database, "insert into t (d) values (9) returning *");
    assert_eq!(row.unwrap(), "3,x,-4,9");
    let error = run(&database, "insert into t default values").unwrap_err();
    assert!(
        error.to_string().contains("the default of the column d"),
        "{error}"
    );
}
