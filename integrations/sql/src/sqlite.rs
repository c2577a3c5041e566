//! Writes plans as SQL for SQLite, where that means exactly the same.
//!
//! Every column that a plan compares or computes with must hold its values as [`Stored::of`] gives
//! them, in a UTF-8 database. Names are quoted, and values are parameters.

mod expr;
mod stored;

use planner_runtime::{Cx, Plan};
use rules::ColumnId;
use rules::algebra::{Aggregate, Filter, Join, JoinKind, Limit, Project, Scan, SortKey};
use rules::scalar::{AggregateCall, Conjuncts, DataType, Expr};
use std::collections::BTreeMap;

use expr::{Writer, balanced};
pub use stored::Stored;

/// A `SELECT` for SQLite.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statement {
    /// The text, with `?1`, `?2` and so on.
    pub sql: String,
    /// Their values.
    pub parameters: Vec<Stored>,
    /// The plan's columns, in the order of the result's. If there are none, it has a filler.
    pub columns: Vec<ColumnId>,
}

/// The statement that gives the rows of `plan` in `order`, if there is one. It can be made of scans,
/// filters, projections, inner and left joins, aggregates and limits.
///
/// ```
/// let schema = ruleplan_sql::read_schema("CREATE TABLE users (id INT, age INT)")?;
/// let cx = rules::new_cx();
/// let query = ruleplan_sql::bind(&cx, &schema, "SELECT id FROM users WHERE age > 30")?;
/// let statement = ruleplan_sql::__private::sqlite::write(&cx, query.plan, &query.order).unwrap();
/// assert_eq!(statement.sql, r#"SELECT t1."id" FROM "users" AS t1 WHERE (t1."age" > ?1)"#);
/// # Ok::<(), ruleplan_sql::Error>(())
/// ```
pub fn write(cx: &Cx, plan: Plan, order: &[SortKey]) -> Option<Statement> {
    let mut planner = PlanWriter {
        cx,
        parameters: Vec::new(),
        aliases: 0,
    };
    let mut select = planner.select(plan)?;
    if !order.is_empty() && !select.order.starts_with(order) {
        select = planner.ordered(select, order)?;
    }
    Some(Statement {
        sql: select.text(|_, sql| sql.to_owned()),
        parameters: planner.parameters,
        columns: select.columns.into_keys().collect(),
    })
}

/// Whether SQLite can evaluate a condition.
pub fn can_test(condition: &Expr) -> bool {
    Writer::unbound(&mut Vec::new()).expr(condition).is_some()
}

/// Whether SQLite can compute a column.
pub fn can_select(expr: &Expr) -> bool {
    Writer::unbound(&mut Vec::new()).result(expr).is_some()
}

/// Whether SQLite can compute an aggregate. A sum fails there if it needs more than 64 bits.
pub fn can_aggregate(call: &AggregateCall) -> bool {
    Writer::unbound(&mut Vec::new()).aggregate(call).is_some()
}

/// A name as a quoted identifier.
pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The type that SQLite itself reads into a declaration in capitals, if it is one of ours.
pub fn affinity(written: &str) -> Option<DataType> {
    let has = |parts: &[&str]| parts.iter().any(|part| written.contains(part));
    if has(&["INT"]) {
        Some(DataType::BigInt)
    } else if has(&["CHAR", "CLOB", "TEXT"]) {
        Some(DataType::TEXT)
    } else {
        has(&["REAL", "FLOA", "DOUB"]).then_some(DataType::Double)
    }
}

/// What a column that is declared so can hold: every integer has 64 bits, and no length is enforced.
pub fn unbounded(declared: DataType) -> DataType {
    match declared {
        DataType::SmallInt | DataType::Integer => DataType::BigInt,
        DataType::Text(_) => DataType::TEXT,
        other => other,
    }
}

/// A `SELECT` that later operators may still add to.
#[derive(Default)]
struct Select {
    columns: BTreeMap<ColumnId, String>,
    from: String,
    conditions: Vec<String>,
    /// `GROUP BY`, `ORDER BY` and `LIMIT`.
    tail: String,
    order: Vec<SortKey>,
    is_join: bool,
    is_computed: bool,
    is_limited: bool,
}

impl Select {
    fn text(&self, item: impl Fn(ColumnId, &str) -> String) -> String {
        let items: Vec<_> = self
            .columns
            .iter()
            .map(|(id, sql)| item(*id, sql))
            .collect();
        let items = match items.is_empty() {
            // An aggregate without keys must stay one.
            true if self.is_computed => "count(*)".to_owned(),
            true => "1".to_owned(),
            false => items.join(", "),
        };
        let conditions = match self.conditions.is_empty() {
            true => String::new(),
            false => format!(" WHERE {}", balanced(&self.conditions, "AND")),
        };
        format!("SELECT {items} FROM {}{conditions}{}", self.from, self.tail)
    }
}

struct PlanWriter<'a> {
    cx: &'a Cx,
    parameters: Vec<Stored>,
    aliases: usize,
}

impl PlanWriter<'_> {
    fn select(&mut self, plan: Plan) -> Option<Select> {
        let cx = self.cx;
        cx.descend(|| {
            if let Some(scan) = cx.get::<Scan>(plan) {
                Some(self.scan(&scan))
            } else if let Some(filter) = cx.get::<Filter>(plan) {
                let mut select = self.plain(filter.input(0))?;
                select
                    .conditions
                    .extend(self.conditions(&select.columns, &filter.predicate)?);
                Some(select)
            } else if let Some(project) = cx.get::<Project>(plan) {
                self.project(project.input(0), &project)
            } else if let Some(join) = cx.get::<Join>(plan) {
                self.join(join.input(0), join.input(1), &join)
            } else if let Some(aggregate) = cx.get::<Aggregate>(plan) {
                self.aggregate(aggregate.input(0), &aggregate)
            } else {
                let limit = cx.get::<Limit>(plan)?;
                self.limit(limit.input(0), &limit)
            }
        })
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("t{}", self.aliases)
    }

    fn writer<'w>(&'w mut self, columns: &'w BTreeMap<ColumnId, String>) -> Writer<'w> {
        Writer::new(columns, &mut self.parameters)
    }

    /// The plan as tables and conditions alone, to which anything can be added.
    fn plain(&mut self, plan: Plan) -> Option<Select> {
        let select = self.select(plan)?;
        Some(if select.is_computed || select.is_limited {
            self.nested(&select)
        } else {
            select
        })
    }

    fn nested(&mut self, inner: &Select) -> Select {
        let alias = self.alias();
        let text = inner.text(|id, sql| format!("{sql} AS c{}", id.0));
        let columns = inner
            .columns
            .keys()
            .map(|id| (*id, format!("{alias}.c{}", id.0)))
            .collect();
        Select {
            columns,
            from: format!("({text}) AS {alias}"),
            ..Select::default()
        }
    }

    fn scan(&mut self, scan: &Scan) -> Select {
        let alias = self.alias();
        let name =
            |position: usize| format!("{alias}.{}", quote(&scan.table.columns()[position].name));
        let columns = scan
            .columns
            .iter()
            .map(|column| (column.id, name(column.position)))
            .collect();
        Select {
            columns,
            from: format!("{} AS {alias}", quote(scan.table.name())),
            ..Select::default()
        }
    }

    fn conditions(
        &mut self,
        columns: &BTreeMap<ColumnId, String>,
        predicate: &Conjuncts,
    ) -> Option<Vec<String>> {
        predicate
            .iter()
            .map(|condition| self.writer(columns).expr(condition))
            .collect()
    }

    fn project(&mut self, input: Plan, project: &Project) -> Option<Select> {
        let mut select = self.plain(input)?;
        let items = project
            .items
            .iter()
            .map(|(id, expr)| Some((*id, self.writer(&select.columns).result(expr)?)));
        select.columns = items.collect::<Option<_>>()?;
        select.is_computed = project
            .items
            .iter()
            .any(|(_, expr)| expr.as_column().is_none());
        Some(select)
    }

    fn join(&mut self, left: Plan, right: Plan, join: &Join) -> Option<Select> {
        let (keyword, left, right) = match join.kind {
            JoinKind::Inner => ("JOIN", left, right),
            JoinKind::Left => ("LEFT JOIN", left, right),
            JoinKind::Right => ("LEFT JOIN", right, left),
            _ => return None,
        };
        let (mut select, mut right) = (self.plain(left)?, self.plain(right)?);
        if right.is_join {
            right = self.nested(&right);
        }
        select.columns.append(&mut right.columns);
        let mut on = self.conditions(&select.columns, &join.on)?;
        on.append(&mut right.conditions);
        select.from = format!(
            "{} {keyword} {} ON {}",
            select.from,
            right.from,
            balanced(&on, "AND")
        );
        select.is_join = true;
        Some(select)
    }

    fn aggregate(&mut self, input: Plan, aggregate: &Aggregate) -> Option<Select> {
        let mut select = self.plain(input)?;
        let row = std::mem::take(&mut select.columns);
        let mut keys = Vec::new();
        for id in &aggregate.keys {
            let key = rules::columns(self.cx).expr(id);
            keys.push(self.writer(&row).compared(&key)?);
            select.columns.insert(id, row.get(&id)?.clone());
        }
        for (id, call) in &aggregate.calls {
            select
                .columns
                .insert(*id, self.writer(&row).aggregate(call)?);
        }
        if !keys.is_empty() {
            select.tail = format!(" GROUP BY {}", keys.join(", "));
        }
        select.is_computed = true;
        Some(select)
    }

    fn ordered(&mut self, select: Select, order: &[SortKey]) -> Option<Select> {
        let mut select = if select.is_limited {
            self.nested(&select)
        } else {
            select
        };
        for (position, key) in order.iter().enumerate() {
            let column = rules::columns(self.cx).expr(key.column);
            select.tail += if position == 0 { " ORDER BY " } else { ", " };
            select.tail += &self.writer(&select.columns).compared(&column)?;
            select.tail += if key.direction.descending {
                " DESC"
            } else {
                ""
            };
            select.tail += if key.direction.nulls_first {
                " NULLS FIRST"
            } else {
                " NULLS LAST"
            };
        }
        select.order = order.to_vec();
        Some(select)
    }

    fn limit(&mut self, input: Plan, limit: &Limit) -> Option<Select> {
        let select = self.select(input)?;
        let mut select = self.ordered(select, &limit.order)?;
        let mut writer = self.writer(&select.columns);
        let mut count =
            |rows: u64| writer.parameter(Stored::Integer(rows.try_into().unwrap_or(i64::MAX)));
        select.tail += &format!(
            " LIMIT {}",
            limit.fetch.map_or_else(|| "-1".to_owned(), &mut count)
        );
        if limit.offset > 0 {
            select.tail += &format!(" OFFSET {}", count(limit.offset));
        }
        select.is_limited = true;
        Some(select)
    }
}
