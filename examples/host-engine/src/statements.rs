//! A table with an index of its own, which runs prepared statements from a cache.

use std::collections::BTreeMap;

use planner_runtime::{Cx, Plan};
use ruleplan_sql::PlanCache;
use rules::ColumnId;
use rules::algebra::{Filter, Project, Scan};
use rules::catalog::Schema;
use rules::physical::SeekScan;
use rules::scalar::{CompareOp, Expr, Value};
use rules::writes::{Buffer, Update};

use crate::convert::Fallible;

type Row = BTreeMap<ColumnId, Value>;

pub struct Bank {
    catalog: Schema,
    cache: PlanCache,
    /// Each account's balance, by its id.
    accounts: BTreeMap<Value, Value>,
    pub rows_read: usize,
}

impl Bank {
    pub fn new(accounts: i64) -> Fallible<Self> {
        let schema = "create table account (id bigint primary key, balance bigint not null)";
        Ok(Self {
            catalog: ruleplan_sql::read_schema(schema)?,
            cache: PlanCache::new(rules::planner().build()?, 100),
            accounts: (0..accounts).map(|id| (id.into(), 100.into())).collect(),
            rows_read: 0,
        })
    }

    /// Only the first call with a text parses and plans it.
    pub fn execute(&mut self, sql: &str, values: &[Value]) -> Fallible<Vec<Vec<Value>>> {
        let (chosen, cx) = (self.cache.choose(&self.catalog, sql, values)?, Cx::new());
        let query = chosen.plan.open(&cx)?;
        let result = |row: Row| {
            query
                .columns
                .iter()
                .map(|(id, _)| row[id].clone())
                .collect()
        };
        let rows = self.run(&cx, query.plan, &chosen.values)?;
        Ok(rows.into_iter().map(result).collect())
    }

    fn run(&mut self, cx: &Cx, plan: Plan, values: &[Value]) -> Fallible<Vec<Row>> {
        if let Some(scan) = cx.get::<Scan>(plan) {
            let range = cx.get::<SeekScan>(plan).map(|seek| seek.range.clone());
            return self.read(&scan, &range.unwrap_or_default(), values);
        }
        let node = cx.original(plan);
        let unknown = || format!("the engine cannot run {}", node.class().name());
        let &[input] = node.inputs() else {
            return Err(unknown().into());
        };
        let mut rows = Vec::new();
        for row in self.run(cx, input, values)? {
            if let Some(filter) = node.get::<Filter>() {
                let passes = eval(&Expr::and(filter.predicate.iter().cloned()), &row, values)?;
                rows.extend((passes == true.into()).then_some(row));
            } else if let Some(project) = node.get::<Project>() {
                let items = project.items.iter();
                let items = items.map(|(id, expr)| Ok((*id, eval(expr, &row, values)?)));
                rows.push(items.collect::<Fallible<_>>()?);
            } else if let Some(update) = node.get::<Update>() {
                let [id, balance] = [0, 1].map(|at| row[&update.new[at]].clone());
                if id != row[&update.old[0]] || balance.is_null() {
                    return Err("an account keeps its id, and has a balance".into());
                }
                self.accounts.insert(id, balance);
                rows.push(row);
            } else {
                // Each operator here reads all its input first, which is all that a buffer asks.
                node.get::<Buffer>().ok_or_else(unknown)?;
                rows.push(row);
            }
        }
        Ok(rows)
    }

    /// A seek may give more rows than its range has, so only an equality is looked up.
    fn read(&mut self, scan: &Scan, range: &[Expr], values: &[Value]) -> Fallible<Vec<Row>> {
        let found: Vec<_> = match range.first().and_then(Expr::as_comparison) {
            Some((CompareOp::Eq, _, id)) => {
                let id = eval(id, &Row::new(), values)?;
                self.accounts.get_key_value(&id).into_iter().collect()
            }
            _ => self.accounts.iter().collect(),
        };
        self.rows_read += found.len();
        let row = |(id, balance): (&Value, &Value)| {
            let cells = scan.columns.iter();
            let cells = cells.map(|own| (own.id, [id, balance][own.position].clone()));
            cells.collect()
        };
        Ok(found.into_iter().map(row).collect())
    }
}

fn eval(expr: &Expr, row: &Row, values: &[Value]) -> Fallible<Value> {
    fn filled(expr: &Expr, values: &[Value]) -> Expr {
        match expr.as_parameter() {
            Some(at) => Expr::typed_literal(values[at].clone(), expr.data_type()),
            None => expr.map_inputs(|input| filled(input, values)),
        }
    }
    Ok(filled(expr, values).eval(&|id| row[&id].clone())?)
}

/// Pays into one account of many, and looks at it and at its neighbour.
pub fn example(bank: &mut Bank) -> Fallible<Vec<Value>> {
    let pay = "update account set balance = balance + $2 where id = $1";
    bank.execute(pay, &[7.into(), 25.into()])?;
    let mut balances = Vec::new();
    for id in [7, 8] {
        let rows = bank.execute("select balance from account where id = ?", &[id.into()])?;
        balances.extend(rows.concat());
    }
    Ok(balances)
}

#[test]
fn each_statement_reads_one_row() {
    let mut bank = Bank::new(1000).unwrap();
    assert_eq!(example(&mut bank).unwrap(), [125.into(), 100.into()]);
    assert_eq!(bank.rows_read, 3);
}
