//! The tables of a web site, and the query that every case plans.

use std::fmt;

use planner_runtime::{Cx, Plan, PlannerBuilder, Provider};
use ruleplan_engine::{Executor, Row, memory_table};
use rules::algebra::{Join, Scan};
use rules::catalog::{ColumnStatistics, Schema, Table, TableStatistics};
use rules::scalar::DataType;
use rules::{PlanText, Query};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const JOINS: &str = "from visits join users u on u.id = user_id join pages p on p.id = page_id";

pub struct Site {
    pub schema: Schema,
}

/// A column's name, its distinct values, and its value in each row.
type Column = (&'static str, f64, fn(i64) -> i64);

fn table(name: &str, rows: i64, columns: &[Column]) -> Result<Table> {
    let (mut table, mut statistics) = (Table::builder(name), Vec::new());
    for &(name, distinct, _) in columns {
        table = table.required_column(name, DataType::Integer);
        let mut own = ColumnStatistics::default();
        own.distinct = Some(distinct);
        statistics.push(own);
    }
    let statistics = TableStatistics::new(Some(rows as f64), statistics);
    let row = |at| columns.iter().map(|column| column.2(at).into()).collect();
    let table = table.primary_key([0]).statistics(statistics);
    Ok(memory_table(table, (0..rows).map(row).collect())?)
}

/// This engine has no indexes, so it leaves the standard lookup join out.
pub fn planner() -> PlannerBuilder {
    rules::planner().disable(rules::lookup::LOOKUP_JOIN.name())
}

impl Site {
    /// The statistics do not say that nearly all users are in country 0.
    pub fn new() -> Result<Self> {
        let users: [Column; 2] = [
            ("id", 10_000.0, |at| at),
            ("country", 50.0, |at| if at < 50 { at } else { 0 }),
        ];
        let pages: [Column; 2] = [("id", 200.0, |at| at), ("section", 10.0, |at| at % 10)];
        let visits: [Column; 3] = [
            ("id", 20_000.0, |at| at),
            ("user_id", 10_000.0, |at| at / 2),
            ("page_id", 200.0, |at| at % 200),
        ];
        let schema = Schema::default()
            .with_table(table("users", 10_000, &users)?)
            .with_table(table("pages", 200, &pages)?)
            .with_table(table("visits", 20_000, &visits)?);
        Ok(Self { schema })
    }

    pub fn plan(&self, planner: PlannerBuilder) -> Result<Planned> {
        let sql = format!("select visits.id {JOINS} where country = 0 and section = 3");
        let cx = rules::new_cx();
        let query = ruleplan_sql::bind(&cx, &self.schema, &sql)?;
        Planned::new(planner, cx, &query)
    }

    pub fn plan_with(&self, provider: impl Provider) -> Result<Planned> {
        self.plan(planner().provider(provider))
    }
}

/// The names of the tables that a plan reads, in the order of the alphabet.
pub fn tables(cx: &Cx, plan: Plan) -> Vec<String> {
    let node = cx.original(plan);
    let own = node.get::<Scan>().map(|scan| scan.table.name().to_owned());
    let below = node.inputs().iter().flat_map(|&input| tables(cx, input));
    let mut names: Vec<_> = below.chain(own).collect();
    names.sort();
    names
}

pub struct Planned {
    pub cx: Cx,
    pub query: Query,
}

impl Planned {
    pub fn new(planner: PlannerBuilder, mut cx: Cx, query: &Query) -> Result<Self> {
        let best = rules::optimize(&planner.build()?, &mut cx, query)?.plan();
        let query = query.with_plan(best);
        Ok(Self { cx, query })
    }

    pub fn first_join(&self) -> Vec<String> {
        let nodes = self.cx.post_order(self.query.plan);
        let first = nodes.iter().find_map(|node| node.get::<Join>());
        first.map_or(Vec::new(), |join| tables(&self.cx, join.plan()))
    }

    pub fn rows(&self, executor: &Executor) -> Result<Vec<Row>> {
        let mut rows = executor.run(&self.cx, &self.query)?;
        rows.sort();
        Ok(rows)
    }
}

impl fmt::Display for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "First join: {}", self.first_join().join(" and "))?;
        PlanText::new(&self.cx, self.query.plan)
            .with_estimates()
            .fmt(f)
    }
}
