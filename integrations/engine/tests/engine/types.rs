//! Arrays and custom types in schemas, files, statistics and plans.

use ruleplan_engine::Database;
use rules::algebra::Direction;
use rules::estimate::RowCount;
use rules::scalar::types::{Bytea, Json, Jsonb, TimestampTz, Uuid};
use rules::scalar::{
    AggregateCall, AggregateFunction, DataType, Equality, Expr, ExprKind, Functions, Value,
};
use tempfile::TempDir;

use crate::sources::table;
use crate::{assert_fails, folder, run, run_bound};

const SCHEMA: &str = "
    create table event (
        id uuid primary key, at timestamp with time zone not null, tags text[], body jsonb,
        raw json, digest bytea);
    create index by_id on event (id);
    create index by_time on event (at);
    create table flag (event uuid references event, marks int[]);";
const ROWS: u128 = 1200;

fn id(number: u128) -> Uuid {
    Uuid(number << 116)
}

fn events() -> (TempDir, Database) {
    let event = |n: u128| {
        let at = format!("2024-{:02}-{:02} 12:00+02", n / 100 + 1, n % 25 + 1);
        let (tag, scale) = (
            if n.is_multiple_of(10) {
                "rare"
            } else {
                "\"\"a b\"\""
            },
            n as usize % 2,
        );
        let body = format!("\"{{\"\"n\"\": {:.scale$}}}\"", (n % 3) as f64);
        format!(
            "{},{at},\"{{{tag},NULL}}\",{body},{body},\\x{n:04x}\n",
            id(n)
        )
    };
    let rows: String = (0..ROWS).map(event).collect();
    let flags = format!("event,marks\n{},\"{{1,2}}\"\n{},{{}}\n,\n", id(7), id(30));
    let folder = folder(&[
        ("schema.sql", SCHEMA),
        ("event.csv", &format!("id,at,tags,body,raw,digest\n{rows}")),
        ("flag.csv", &flags),
    ]);
    let database = Database::open(folder.path()).unwrap();
    (folder, database)
}

#[test]
fn indexes_and_joins_work_on_custom_types() {
    let (_folder, database) = events();
    let listed = format!("{{{},{}}}", id(1), id(2));
    for (condition, access, expected) in [
        (format!("id = '{}'", id(255)), "by_id", r"\x00ff"),
        (format!("id = any ('{listed}')"), "by_id", r"\x0001; \x0002"),
        ("2 = any (marks)".into(), "LookupJoin", r"\x0007"),
        (
            "at < date '2024-01-02' and tags[1] = 'rare'".into(),
            "by_time",
            r"\x0000; \x0032",
        ),
    ] {
        let join = if condition.contains("marks") {
            "join flag on event = id"
        } else {
            ""
        };
        let sql = format!("select digest from event {join} where {condition} order by digest");
        let (plan, rows) = run(&database, &sql).expect(&sql);
        assert!(plan.contains(access), "{plan}");
        assert_eq!(rows, expected, "{sql}");
        assert_eq!(run_bound(&database, &sql).unwrap(), expected, "{sql}");
    }
    let sql = "select 1 from event where at > '2024-06-01' and at < '2024-06-01 01:00+02'";
    assert!(!run(&database, sql).unwrap().0.contains("event"));
}

#[test]
fn equal_documents_group_together_and_keep_their_spellings() {
    let (_folder, database) = events();
    let sql = "select count(distinct body), count(distinct body::text) from event";
    assert_eq!(run(&database, sql).unwrap().1, "3,6");
    let sql = r#"select distinct body ->> 'n' from event where body = '{"n": 1}' order by 1"#;
    assert_eq!(run(&database, sql).unwrap().1, "1; 1.0");
    let equality = Equality::default();
    assert!(equality.is_identity(DataType::of::<Uuid>().array()));
    assert!(!equality.is_identity(DataType::DECIMAL.array()));
}

#[test]
fn statistics_are_stored_and_give_estimates() {
    let (folder, database) = events();
    database.analyze(|_| {}).unwrap();
    std::fs::remove_file(folder.path().join("event.csv")).unwrap();
    let database = Database::open(folder.path()).unwrap();
    let planner = database.planner().unwrap().build().unwrap();
    let event = table(&database, "event");
    assert_eq!(event.statistics().column(0).max, Some(id(ROWS - 1).into()));
    assert_eq!(event.statistics().column(3).distinct, Some(3.0));
    for (condition, expected) in [
        (format!("id < '{}'", id(60)), 60.0),
        ("at >= '2024-12-01'".into(), 100.0),
        ("tags @> '{rare}'".into(), 120.0),
        (r#"tags = '{"a b",NULL}'"#.into(), 1080.0),
        (r#"body @> '{"n": 2}'"#.into(), 400.0),
    ] {
        let (cx, sql) = (
            planner.context(),
            format!("select 1 from event where {condition}"),
        );
        let query = ruleplan_sql::bind(&cx, &database, &sql).unwrap();
        let rows = cx.ask(query.plan, RowCount);
        assert!((0.8..1.25).contains(&(rows / expected)), "{sql}: {rows}");
    }
    assert_eq!(database.take_warnings(), [""; 0]);
}

#[test]
fn a_bad_cell_is_reported() {
    let folder = folder(&[
        ("schema.sql", SCHEMA),
        ("flag.csv", "event,marks\nabc,[1]\n"),
    ]);
    let database = Database::open(folder.path()).unwrap();
    assert_fails(
        run(&database, "select event from flag"),
        r#""abc" is not a valid UUID"#,
    );
    assert_fails(
        run(&database, "select marks from flag"),
        "write arrays as {1,2}",
    );
}

#[test]
fn types_and_values_are_found_again_from_their_text() {
    for (data_type, text) in [
        (DataType::Boolean, "true"),
        (DataType::SmallInt, "-3"),
        (DataType::decimal(7, 2), "1.50"),
        (DataType::Double, "1e+300"),
        (DataType::Text(Some(9)), r#" {"\,}"#),
        (DataType::TEXT, "NULL"),
        (DataType::Interval, "1 day 02:00:00"),
        (
            DataType::of::<Uuid>(),
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        ),
        (DataType::of::<Bytea>(), r"\x00ff"),
        (
            DataType::of::<TimestampTz>(),
            "0044-03-15 12:00:00.25+00 BC",
        ),
        (DataType::of::<Json>(), r#" {"a" : [ 1e2 ]}"#),
        (DataType::of::<Jsonb>(), r#"{"b": "\n", "aa": [1.0, null]}"#),
    ] {
        let value = Value::parse(text, data_type).unwrap();
        assert_eq!(value.to_string(), text);
        let array = Value::array([value, Value::Null]);
        let again = Value::parse(&array.to_string(), data_type.array()).unwrap();
        assert!(again.is_identical(&array), "{array}");
        for named in [data_type, data_type.array()] {
            assert_eq!(
                Functions::builtin().data_type(&named.to_string()),
                Some(named)
            );
        }
    }
}

#[test]
fn functions_are_found_again_from_their_names() {
    let (functions, ints) = (Functions::builtin(), DataType::Integer.array());
    let (jsonb, text) = (DataType::of::<Jsonb>(), DataType::TEXT);
    let mut found = Vec::new();
    for types in [
        [text, text],
        [ints, ints],
        [ints, DataType::Double],
        [text, text.array()],
        [jsonb, jsonb],
        [DataType::of::<Bytea>(); 2],
    ] {
        let call = functions.call("||", types.map(Expr::null).into()).unwrap();
        let inputs: Vec<_> = call.inputs().iter().map(Expr::data_type).collect();
        let again = ExprKind::Call(functions.scalar_for("||", &inputs).unwrap());
        assert!(
            *call.kind() == again && !found.contains(&again),
            "{types:?}"
        );
        found.push(again);
    }

    let Some(AggregateFunction::Custom(collect)) = functions.aggregate("array_agg") else {
        panic!("array_agg is missing")
    };
    let ordered = AggregateCall::new(AggregateFunction::Custom(collect), [], DataType::Null)
        .with_distinct(true);
    let ordered = ordered
        .in_order(vec![(Expr::literal(1), Direction::DESCENDING)])
        .function;
    let again = functions.aggregate(ordered.name()).unwrap();
    let mut rows = AggregateCall::new(again, [], ints).accumulator().unwrap();
    for value in [Some(1), Some(2), None, Some(1)].map(Value::from) {
        rows.add(&[value.clone(), value]).unwrap();
    }
    assert_eq!(rows.finish().unwrap().to_string(), "{NULL,2,1}");
}
