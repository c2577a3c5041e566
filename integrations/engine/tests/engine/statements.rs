//! Parameters, kept plans and the plan cache.

use ruleplan_engine::{Database, MemorySource};
use ruleplan_sql::PlanCache;
use rules::algebra::Direction;
use rules::catalog::{Table, View};
use rules::kept::{KeepError, KeptPlan, PlanFormat, Reader, Storable, Stored, Writer};
use rules::scalar::{DataType, Value};
use rules::{PlanText, Query};

use crate::{Failure, spell};

/// Nine in ten of the 2,000 tickets are in state 0.
fn tickets() -> Database {
    let table = Table::builder("ticket")
        .column("id", DataType::Integer)
        .column("state", DataType::SmallInt)
        .column("title", DataType::Text(Some(5)))
        .column("fee", DataType::decimal(6, 2))
        .column("parent", DataType::Integer)
        .primary_key([0])
        .index("by_state", [(1, Direction::ASCENDING)]);
    let row = |n: i64| {
        let state = if n % 10 == 0 { n / 10 % 50 + 1 } else { 0 };
        let title = Value::from((n != 3).then(|| format!("t{n}")));
        vec![
            n.into(),
            state.into(),
            title,
            (n % 7).into(),
            (n * 7 % 2000).into(),
        ]
    };
    let source = MemorySource::default().with_table(table, (0..2000).map(row).collect());
    Database::new().with_source("desk", source.unwrap())
}

fn cache(database: &Database) -> PlanCache {
    PlanCache::new(database.planner().unwrap().build().unwrap(), 100)
}

fn run(database: &Database, plan: &KeptPlan, values: &[Value]) -> Result<String, Failure> {
    let cx = rules::new_cx();
    let query = plan.open(&cx)?;
    Ok(spell(&database.executor().run_with(&cx, &query, values)?))
}

fn text(plan: &KeptPlan) -> String {
    let cx = rules::new_cx();
    PlanText::new(&cx, plan.open(&cx).unwrap().plan).to_string()
}

#[test]
fn types_come_from_the_surroundings() {
    let database = tickets();
    for (sql, types) in [
        (
            "select * from ticket where id = $1 and title = $2",
            "INTEGER, VARCHAR",
        ),
        (
            "select fee * ?, ?||'x' from ticket where state=? limit ?",
            "DECIMAL, VARCHAR, SMALLINT, BIGINT",
        ),
        ("select $2 from ticket where $1", "BOOLEAN, VARCHAR"),
        ("select $1 is null or id = $1 from ticket", "INTEGER"),
        ("select $1 union select 1", "INTEGER"),
        ("select $1 = $2, $2 + 1.5", "DECIMAL, DECIMAL"),
        (
            "select $2::date, length($1) order by $3",
            "VARCHAR, DATE, VARCHAR",
        ),
        (
            "insert into ticket (fee, id) values ($1, $2)",
            "DECIMAL, INTEGER",
        ),
        ("insert into ticket (id) select $1", "INTEGER"),
        (
            "select id = any(?), '{}'::jsonb ? 'a' from ticket",
            "INTEGER[]",
        ),
        (
            "update ticket set state = ? where id in (?, ?)",
            "SMALLINT, INTEGER, INTEGER",
        ),
    ] {
        let query = ruleplan_sql::bind_statement(&rules::new_cx(), &database, sql, &[]).unwrap();
        let found: Vec<_> = query.parameters().iter().map(ToString::to_string).collect();
        assert_eq!(found.join(", "), types, "{sql}");
    }
    let given = [DataType::Null, DataType::Double];
    let sql = "select id + $1, id + $2 from ticket";
    let query = ruleplan_sql::bind_statement(&rules::new_cx(), &database, sql, &given).unwrap();
    assert_eq!(query.parameters(), [DataType::Integer, DataType::Double]);
}

#[test]
fn no_rewrite_takes_a_parameter_for_known_or_not_null() {
    let database = tickets();
    let cache = cache(&database);
    for (sql, for_null, for_three) in [
        ("select $1::int is null, $1 = $1", "true,NULL", "false,true"),
        (
            "select count($1 + id), count(*) from ticket where id < 5",
            "0,5",
            "5,5",
        ),
        (
            "select count(*) from ticket where id not in (1, $1)",
            "0",
            "1998",
        ),
        (
            "select count(*) from ticket where id = $1 or $1 is null",
            "2000",
            "1",
        ),
        ("select coalesce($1, id) from ticket where id = 9", "9", "3"),
        (
            "select count(*) from ticket where id = 3 and id = $1",
            "0",
            "1",
        ),
        (
            "select count(*) from (select id from ticket limit $1) t",
            "2000",
            "3",
        ),
        (
            "select id from ticket order by id desc limit 2 offset $1",
            "1999; 1998",
            "1996; 1995",
        ),
        (
            "select count(*) from ticket where $1 not in (select id from ticket where id > 5)",
            "0",
            "2000",
        ),
    ] {
        let plan = cache.prepare(&database, sql).unwrap();
        assert_eq!(
            run(&database, &plan, &[Value::Null]).unwrap(),
            for_null,
            "{sql}"
        );
        assert_eq!(
            run(&database, &plan, &[3.into()]).unwrap(),
            for_three,
            "{sql}"
        );
    }
}

#[test]
fn parameters_bound_a_search() {
    let database = tickets();
    for condition in ["id = $1", "id in ($1, $2)", "id > $1 order by id limit $2"] {
        let sql = format!("select title from ticket where {condition}");
        let plan = text(&cache(&database).prepare(&database, &sql).unwrap());
        let last = plan.lines().last().unwrap();
        assert!(last.contains("SeekScan") && last.contains("$1"), "{plan}");
        assert!(!plan.contains("RowSort"), "{plan}");
    }
}

#[test]
fn a_value_must_fit_its_parameter() {
    let database = tickets();
    let sql = "select title from ticket where id = $1";
    let plan = cache(&database).prepare(&database, sql).unwrap();
    for value in ["7".into(), 7.0.into()] {
        assert_eq!(run(&database, &plan, &[value]).unwrap(), "t7");
    }
    let error = |values: &[Value]| run(&database, &plan, values).unwrap_err().to_string();
    assert_eq!(error(&[7.5.into()]), "parameter $1: 7.5 is no INTEGER");
    assert_eq!(error(&[true.into()]), "parameter $1: TRUE is no INTEGER");
    assert!(error(&[]).contains("1 parameters, but 0 values"));
    let plan = cache(&database).prepare(&database, "select 1 limit $1");
    let error = run(&database, &plan.unwrap(), &[(-1).into()]).unwrap_err();
    assert!(error.to_string().contains("must not be negative"));
}

#[test]
fn a_frame_may_end_at_a_parameter() {
    let database = tickets();
    let sql = "select sum(id) over (order by id rows $1 preceding),
        count(*) over (order by date '2024-01-01' + id range between current row and $2 following)
        from ticket where id < 4 order by id";
    let plan = cache(&database).prepare(&database, sql).unwrap();
    let plan = stored_and_read(&plan, &database).unwrap();
    assert_eq!(plan.parameters(), [DataType::BigInt, DataType::Interval]);
    let rows = run(&database, &plan, &[1.into(), "2 days".into()]);
    assert_eq!(rows.unwrap(), "0,3; 1,3; 3,2; 5,1");
    let error = run(&database, &plan, &[Value::Null, "2 days".into()]).unwrap_err();
    assert!(error.to_string().contains("neither NULL nor negative"));
}

#[test]
fn a_limit_may_read_a_subquery_or_an_outer_row() {
    let sql = "select id, (select sum(id) from (select id from ticket order by id limit t.id) s)
        from ticket t where id > 2 order by id limit (select min(id) + 2 from ticket)";
    assert_eq!(crate::run(&tickets(), sql).unwrap().1, "3,3; 4,6");
}

#[test]
fn a_skewed_value_gets_a_plan_of_its_own() {
    let database = tickets();
    let (cache, sql) = (
        cache(&database),
        "select count(b.fee) from ticket a join ticket b on b.id = a.parent where a.state = $1",
    );
    let [rare, common] = [5, 0].map(|state| cache.choose(&database, sql, &[state.into()]).unwrap());
    assert!(rare.is_generic && text(&rare.plan).contains("LookupJoin"));
    assert!(!common.is_generic && text(&common.plan).contains("HashJoin"));
    assert_eq!(run(&database, &rare.plan, &rare.values).unwrap(), "4");
    assert_eq!(
        run(&database, &common.plan, &common.values).unwrap(),
        "1800"
    );
}

#[test]
fn a_plan_is_made_once_for_each_version_of_the_catalog() {
    let viewing = |sql| tickets().with_view(View::new("answer", sql));
    let (first, second) = (viewing("select 1"), viewing("select 2"));
    let (cache, sql) = (cache(&first), "select * from answer where $1");
    let plans = [&first, &first, &second].map(|database| cache.prepare(database, sql).unwrap());
    let is_same = |a: &KeptPlan, b: &KeptPlan| std::ptr::eq(a.parameters(), b.parameters());
    assert!(is_same(&plans[0], &plans[1]) && !is_same(&plans[0], &plans[2]));
    assert_eq!(run(&second, &plans[2], &[true.into()]).unwrap(), "2");
}

#[test]
fn threads_share_a_cache_and_its_plans() {
    let database = tickets();
    let (database, cache) = (&database, &cache(&database));
    let look_up = |id: i64| {
        let sql = "select title from ticket where id = ?";
        let chosen = cache.choose(database, sql, &[id.into()]).unwrap();
        run(database, &chosen.plan, &chosen.values).unwrap()
    };
    let titles = std::thread::scope(|scope| {
        let threads = [1, 2, 3].map(|id| scope.spawn(move || look_up(id)));
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(titles, ["t1", "t2", "NULL"]);
}

fn stored_and_read(plan: &KeptPlan, database: &Database) -> Result<KeptPlan, KeepError> {
    let json = serde_json::to_string(plan).unwrap();
    KeptPlan::deserialize(&mut serde_json::Deserializer::from_str(&json), database)
}

#[test]
fn a_stored_plan_is_the_same_plan() {
    let database = tickets();
    let deep = format!(
        "select $1 + {} from ticket where id = 1",
        ["id"; 300].join(" + ")
    );
    for sql in [
        "select a.id, b.title from ticket a join ticket b on b.id = a.state + $1 where a.id = 20",
        "select state, count(distinct fee) filter (where id > $1) from ticket where state < 3
            group by rollup (state) order by 1 desc nulls last",
        "select sum(fee) over (order by id rows between 1 preceding and 2 following), lag(id) over (order by id)
            from ticket where title like 't1_' order by id limit $1",
        "select 1.50, -0.0::float8, 1e300, 'NULL', date '0044-03-15 BC', interval '1 month -3 days 0.5 seconds',
            'nan'::float8, 5000000000, cast(null as date), random() < 2 and random() < 2, $1 + 1",
        "select id from ticket where id < $1 except select state from ticket where id in (select state from ticket)",
        "select (select max(fee) from ticket where id = t.parent) from ticket t where id = $1",
        "with recursive r(n) as (select $1::int union select n + 1 from r where n < 4)
            select array_agg(n * u order by n desc, u), '{\"a\": [1.0]}'::jsonb -> 'a', array[]::uuid[], '{a}'::text[] || 'b'::text
            from r, unnest(array[1, null]) u",
        "select sum(g) over (order by g rows 2 preceding exclude current row)
            from generate_series(1, $1) g",
        &deep,
    ] {
        let plan = cache(&database).prepare(&database, sql).unwrap();
        let read = stored_and_read(&plan, &database).unwrap();
        assert_eq!(text(&read), text(&plan));
        let [before, after] = [plan, read].map(|plan| run(&database, &plan, &[2.into()]).unwrap());
        assert_eq!(before, after);
    }
}

#[test]
fn a_stored_plan_is_refused_if_it_no_longer_fits() {
    let database = tickets();
    let sql = "select distinct id from ticket where state = 1";
    let plan = cache(&database).prepare(&database, sql).unwrap();
    let keyless = Table::builder("ticket").column("id", DataType::Integer);
    let keyless = MemorySource::default().with_table(keyless, Vec::new());
    let changed = Database::new().with_source("desk", keyless.unwrap());
    assert_eq!(
        stored_and_read(&plan, &changed).unwrap_err().to_string(),
        "the plan does not fit the catalog: the table desk.ticket has changed"
    );
    let mut stored = serde_json::to_value(&plan).unwrap();
    stored["result"][0][0] = 999.into();
    let damaged = KeptPlan::deserialize(&stored, &database);
    assert!(matches!(damaged, Err(KeepError::Damaged(_))));
    stored["version"] = 2.into();
    let later = KeptPlan::deserialize(&stored, &database);
    assert!(matches!(later, Err(KeepError::LaterVersion(2))));
}

mod own {
    use std::rc::Rc;

    rule_macros::rules! {
        logical Counter() { up_to: u64 }
        logical Local() { state: Rc<u8> }
    }
}

impl Storable for own::Counter {
    fn write(&self, writer: &mut Writer) -> Result<Stored, KeepError> {
        self.up_to.write(writer)
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self, KeepError> {
        u64::read(stored, reader).map(Self::new)
    }
}

#[test]
fn an_own_operator_is_kept_if_it_can_be_sent_and_stored_if_it_is_added() {
    let cx = rules::new_cx();
    let keep = |plan| KeptPlan::new(&cx, &Query::new(plan, Vec::new(), [].into()));
    let local = keep(cx.add(own::Local::new(1.into()), [])).unwrap_err();
    assert!(local.to_string().starts_with("`Local` cannot leave"));

    let counter = keep(cx.add(own::Counter::new(9), [])).unwrap();
    let unknown = serde_json::to_string(&counter).unwrap_err();
    assert_eq!(unknown.to_string(), "the operator Counter cannot be stored");
    let format = PlanFormat::default().with_operator::<own::Counter>();
    let stored = serde_json::to_value(format.write(&counter).unwrap()).unwrap();
    let read = format.read(stored, &Database::new());
    assert_eq!(text(&read.unwrap()), "Counter up_to=9\n");
}

#[test]
fn a_plan_is_opened_only_in_a_new_context() {
    let database = tickets();
    let plan = cache(&database).prepare(&database, "select 1").unwrap();
    let cx = rules::new_cx();
    plan.open(&cx).unwrap();
    assert!(matches!(plan.open(&cx), Err(KeepError::UsedContext)));
}
