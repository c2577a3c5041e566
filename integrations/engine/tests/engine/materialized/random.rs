//! Random pairs of a view and a query that is like it, compared by their rows.

use std::collections::BTreeMap;

use fastrand::Rng;
use planner_runtime::{Hep, Pass, Program, Traits};
use ruleplan_engine::{Database, MemorySource, Row};
use rules::PlanText;
use rules::catalog::Table;
use rules::scalar::{DataType, Value};
use rules::views::USE_MATERIALIZED_VIEW;

use super::storing;

/// A join, and the columns that it brings. The first is the fact table.
const TABLES: [(&str, &[&str]); 10] = [
    ("fact f", &["f.a", "f.b", "f.d", "f.e", "f.rate", "f.price"]),
    ("join dim d on f.d = d.id", &["d.id", "d.g", "d.h"]),
    ("join dim e on f.e = e.id", &["e.id", "e.g"]),
    (
        "join dim d2 on f.d = d2.id join sub s on d2.s = s.id",
        &["s.k", "d2.g"],
    ),
    ("join tag t on t.b = f.b", &["t.b", "t.n"]),
    ("left join dim l on f.e = l.id", &["l.g", "l.h"]),
    ("left join tag m on m.b = f.a and m.n > 1", &["m.n"]),
    (
        "join (select b, count(*) n, sum(n) total from tag group by b) c on c.b = f.a",
        &["c.n", "c.total"],
    ),
    ("join fact g on g.id = f.a", &["g.b"]),
    ("full join sub u on u.k = f.b", &["u.k"]),
];

#[derive(Clone)]
struct Select {
    tables: Vec<usize>,
    conditions: Vec<String>,
    /// The keys, if it groups.
    columns: Vec<String>,
    calls: Option<Vec<String>>,
}

fn data(rng: &mut Rng) -> MemorySource {
    let table = |name, required: &[&str], nullable: &[&str]| {
        let required = required.iter().fold(Table::builder(name), |table, column| {
            table.required_column(column, DataType::Integer)
        });
        nullable.iter().fold(required, |table, column| {
            table.column(column, DataType::Integer)
        })
    };
    let mut rows = |count: i64, required: usize, nullable: usize| -> Vec<Row> {
        let row = |id: i64| {
            let mut row = vec![Value::from(id)];
            row.extend((0..required).map(|_| Value::from(rng.i64(0..4))));
            row.extend(
                (0..nullable).map(|_| Value::from(Some(rng.i64(-1..4)).filter(|&n| n >= 0))),
            );
            row
        };
        (0..count).map(row).collect()
    };
    let (mut facts, dims, subs, tags) =
        (rows(24, 2, 2), rows(5, 2, 1), rows(4, 0, 1), rows(6, 0, 2));
    for row in &mut facts {
        let rate = *rng.choice(&["1.0", "1.00", "2", "2.5"]).unwrap();
        row.extend([rate.into(), format!("{}.50", rng.u8(0..3)).as_str().into()]);
    }
    let price = ruleplan_sql::read_schema("create table t (price decimal(6, 2))").unwrap();
    let fact = table("fact", &["id", "b", "d"], &["a", "e"])
        .column("rate", DataType::DECIMAL)
        .column("price", price.table("t").unwrap().columns()[0].data_type)
        .primary_key([0])
        .foreign_key([2], "dim", [0])
        .foreign_key([4], "dim", [0]);
    let dim = table("dim", &["id", "s", "h"], &["g"])
        .primary_key([0])
        .foreign_key([1], "sub", [0]);
    let tables = [
        (fact, facts),
        (dim, dims),
        (table("sub", &["id"], &["k"]).primary_key([0]), subs),
        (table("tag", &["id"], &["b", "n"]), tags),
    ];
    let add = |source: MemorySource, (table, rows)| source.with_table(table, rows).unwrap();
    tables.into_iter().fold(MemorySource::default(), add)
}

fn condition(rng: &mut Rng, columns: &[String]) -> String {
    let [a, b] = [(); 2].map(|()| rng.choice(columns).unwrap().clone());
    let [m, n] = [(); 2].map(|()| rng.i32(0..4));
    let op = *rng.choice(&["=", "<", "<=", ">", ">=", "<>"]).unwrap();
    match rng.u8(0..14) {
        0 => format!("{a} in ({m}, {n})"),
        1 => format!("{a} is null"),
        2 => format!("{a} is not null"),
        3 => format!("{a} = {b}"),
        4 => format!("({a} {op} {m} or {b} = {n})"),
        5 => format!("{a} + {b} {op} {m}"),
        6 => format!("length(cast({a} as text)) > 3"),
        7 => format!("{a} in (select n from tag)"),
        8 => format!("not exists (select from tag x where x.n = {a})"),
        _ => format!("{a} {op} {m}"),
    }
}

fn call(rng: &mut Rng, columns: &[String]) -> String {
    let a = rng.choice(columns).unwrap();
    match rng.u8(0..12) {
        0 | 1 => "count(*)".to_owned(),
        2 => format!("count(distinct {a})"),
        3 => format!("sum({a} * 2)"),
        4 => format!(
            "sum({a}) filter (where {} > 1)",
            rng.choice(columns).unwrap()
        ),
        5 => format!("sum(distinct {a})"),
        _ => format!(
            "{}({a})",
            rng.choice(&["sum", "sum", "count", "avg", "min", "max"])
                .unwrap()
        ),
    }
}

fn several<T>(rng: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(0..=most)).map(|_| make(rng)).collect()
}

fn columns_of(tables: &[usize]) -> Vec<String> {
    let columns = tables.iter().flat_map(|&at| TABLES[at].1);
    columns.map(ToString::to_string).collect()
}

impl Select {
    fn view(rng: &mut Rng) -> Self {
        let mut tables = [vec![0], several(rng, 2, |rng| rng.usize(1..TABLES.len()))].concat();
        tables.sort_unstable();
        tables.dedup();
        let all = columns_of(&tables);
        let mut columns: Vec<_> = all.iter().filter(|_| rng.u8(0..5) < 3).cloned().collect();
        let calls = rng.bool().then(|| {
            let measure = rng.choice(&all).unwrap();
            let usual = [
                "count(*)".to_owned(),
                format!("sum({measure})"),
                format!("count({measure})"),
            ];
            [
                several(rng, 3, |rng| call(rng, &all)),
                usual[rng.usize(0..2)..].to_vec(),
            ]
            .concat()
        });
        match calls {
            Some(_) if rng.u8(0..8) == 0 => columns.clear(),
            Some(_) => {}
            None => columns.push("f.id".to_owned()),
        }
        Self {
            conditions: several(rng, 2, |rng| condition(rng, &all)),
            tables,
            columns,
            calls,
        }
    }

    /// Mostly it asks for what the view has.
    fn query(&self, rng: &mut Rng) -> Self {
        let mut tables = self.tables.clone();
        tables.retain(|&at| at == 0 || rng.u8(0..4) > 0);
        let more = (rng.u8(0..3) == 0).then(|| rng.usize(1..TABLES.len() - 1));
        tables.extend(more.filter(|at| !self.tables.contains(at)));
        let all = columns_of(&tables);
        let gone: Vec<_> = columns_of(&self.tables)
            .into_iter()
            .filter(|own| !all.contains(own))
            .collect();
        let kept = |texts: &[String]| -> Vec<String> {
            let is_valid = |text: &&String| !gone.iter().any(|column| text.contains(column));
            texts.iter().filter(is_valid).cloned().collect()
        };
        let mut usable = [
            kept(&self.columns),
            columns_of(more.filter(|at| tables.contains(at)).as_slice()),
        ]
        .concat();
        if usable.is_empty() || rng.u8(0..10) == 0 {
            usable.push(rng.choice(&all).unwrap().clone());
        }
        let mut conditions = kept(&self.conditions);
        conditions.retain(|_| rng.u8(0..5) > 0);
        conditions.extend(several(rng, 2, |rng| condition(rng, &usable)));
        let stored = kept(self.calls.as_deref().unwrap_or_default());
        let calls = (self.calls.is_some() || rng.bool()).then(|| {
            several(rng, 3, |rng| {
                match rng.choice(&stored).filter(|_| rng.u8(0..4) > 0) {
                    Some(call) if rng.u8(0..4) == 0 => call.replace("sum", "avg"),
                    Some(call) => call.clone(),
                    None => call(rng, &usable),
                }
            })
        });
        let share = rng.u8(0..4);
        let mut columns: Vec<_> = usable
            .iter()
            .filter(|_| rng.u8(0..3) < share)
            .cloned()
            .collect();
        if columns.len() + calls.as_ref().map_or(0, Vec::len) == 0 {
            columns.push(usable[0].clone());
        }
        Self {
            tables,
            conditions,
            columns,
            calls,
        }
    }

    fn sql(&self, rolls_up: bool) -> String {
        let items = self.columns.iter().chain(self.calls.iter().flatten());
        let items: Vec<_> = items.map(String::as_str).collect();
        let tables: Vec<_> = self.tables.iter().map(|&at| TABLES[at].0).collect();
        let mut sql = format!("select {} from {}", items.join(", "), tables.join(" "));
        if !self.conditions.is_empty() {
            sql += &format!(" where {}", self.conditions.join(" and "));
        }
        let keys = self.columns.join(", ");
        match self.calls {
            Some(_) if keys.is_empty() => sql,
            Some(_) if rolls_up => format!("{sql} group by rollup ({keys})"),
            Some(_) => format!("{sql} group by {keys}"),
            None => sql,
        }
    }
}

/// Takes every plan that is offered, whatever it costs.
fn without_costs(program: Program) -> Program {
    let passes = program.passes();
    let matching = passes.into_iter().find(|pass| pass.name() == "match_views");
    Program::from(&rules::rewrite::LOGICAL)
        .then(Pass::new("order_joins", rules::joins::order_joins))
        .then(matching.unwrap().clone())
        .then(Hep::new(&USE_MATERIALIZED_VIEW))
}

/// The plan, after a check of its rows.
fn checked_plan(database: &Database, sql: &str, is_by_cost: bool, context: &str) -> String {
    let builder = database.planner().unwrap();
    let builder = if is_by_cost {
        builder
    } else {
        builder.program(without_costs)
    };
    let planner = builder.build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, database, sql).expect(context);
    let required = if is_by_cost {
        query.required_traits(&cx)
    } else {
        Traits::NONE
    };
    let plan = planner
        .run(&mut cx, query.plan, required)
        .expect(context)
        .plan();
    let text = PlanText::new(&cx, plan).to_string();
    let [expected, found] = [query.plan, plan].map(|plan| {
        let mut rows = database
            .executor()
            .run(&cx, &query.with_plan(plan))
            .expect(context);
        // Equal values that are spelt differently make averages differ in their last digits.
        for value in rows.iter_mut().flatten() {
            if let Value::Decimal(number) = value {
                *number = number.round_dp(12);
            }
        }
        rows.sort();
        rows
    });
    assert_eq!(found, expected, "{context}\n{text}");
    text
}

#[test]
fn a_query_gives_the_same_rows_with_a_view() {
    let views = std::env::var("RULEPLAN_CASES").map_or(120, |count| count.parse().unwrap());
    let mut seen = BTreeMap::<&str, u64>::new();
    for seed in 0..views {
        let mut rng = Rng::with_seed(seed);
        let view = Select::view(&mut rng);
        let database = storing(data(&mut rng), &view.sql(false));
        if database.planner().is_err() {
            *seen.entry("refused").or_default() += 1;
            continue;
        }
        for round in 0..6 {
            let query = view.query(&mut rng);
            let sql = query.sql(round == 5);
            let context = format!("seed {seed}\nview:  {}\nquery: {sql}", view.sql(false));
            let plan = checked_plan(&database, &sql, round == 0, &context);
            let kinds = [
                ("used", true),
                ("union", plan.contains("Union")),
                (
                    "roll-up",
                    view.calls.is_some() && plan.contains("Aggregate"),
                ),
                ("grouping sets", plan.contains("GroupingSets")),
                (
                    "more in the query",
                    query.tables.iter().any(|at| !view.tables.contains(at)),
                ),
                (
                    "more in the view",
                    view.tables.iter().any(|at| !query.tables.contains(at)),
                ),
            ];
            for (kind, _) in kinds
                .iter()
                .filter(|kind| kind.1 && plan.contains("main.stored"))
            {
                *seen.entry(kind).or_default() += 1;
            }
        }
    }
    let refused = seen.remove("refused").unwrap_or_default();
    println!("{refused} refused, {seen:?}");
    assert!(10 * refused < views, "{refused} views are refused");
    assert!(
        seen.len() == 6 && seen.values().all(|&count| 20 * count >= views),
        "{seen:?}"
    );
}
