//! A join strategy for an engine that also keeps its users in a key-value store.

use std::collections::HashMap;

use planner_runtime::{Cx, Node, Plan, PlannerBuilder};
use ruleplan_engine::{Error, Execution, Executor, Layout, Row, Stream};
use rules::ColumnId;
use rules::algebra::JoinKind;
use rules::cost::{JoinInputs, JoinMethod, Probe, Work};
use rules::lookup::{LookupScan, lookups};
use rules::physical::JoinKey;
use rules::scalar::Value;

rule_macros::include_rules!("store.rules");

const STEPS_PER_GET: f64 = 3.0;

fn is_stored(scan: &LookupScan) -> bool {
    scan.table.name() == "users" && scan.key.len() == 1
}

fn is_in_store(cx: &Cx, found: &Plan) -> bool {
    cx.get::<LookupScan>(*found)
        .is_some_and(|scan| is_stored(&scan))
}

/// The size of the table does not matter.
fn work(join: &JoinInputs, probe: &Probe<'_>) -> Option<Work> {
    let steps = STEPS_PER_GET * join.left.rows + join.output.rows;
    (join.kind == JoinKind::Inner && is_stored(probe.scan))
        .then(|| Work::new(join.output.rows, steps))
}

pub fn extend(planner: PlannerBuilder) -> PlannerBuilder {
    let method = JoinMethod::probing::<StoreJoin>(&STORE_JOIN, work);
    planner
        .program(|program| program.searching(&STORE_JOIN))
        .provider(method.keeping_order().streaming())
}

pub fn executor() -> Executor {
    Executor::new().with_operator::<StoreJoin>(run)
}

/// A map that is filled from the table stands in for the store's client.
fn connect(rows: Stream<'_>, key: ColumnId) -> Result<HashMap<Value, Row>, Error> {
    let at = rows.layout().position(key).ok_or(MALFORMED)?;
    rows.map(|row| row.map(|row| (row[at].clone(), row)))
        .collect()
}

const MALFORMED: Error = Error::Unsupported("StoreJoin without a key");

fn run<'a>(execution: &Execution<'a>, join: Node<'a, StoreJoin>) -> Result<Stream<'a>, Error> {
    let scan = execution.cx().get::<LookupScan>(join.input(1));
    let key = scan.ok_or(MALFORMED)?.key[0];
    let (left, right) = (
        execution.open(join.input(0))?,
        execution.open(join.input(1))?,
    );
    let [left_ids, right_ids] = [&left, &right].map(|side| side.layout().ids().iter().copied());
    let layout: Layout = left_ids.clone().chain(right_ids.clone()).collect();
    let sides = (left_ids.collect(), right_ids.collect());
    let mut keys = join
        .on
        .iter()
        .filter_map(|own| JoinKey::of(own, &sides.0, &sides.1));
    let wanted = keys.find(|own| own.right.as_column() == Some(key));
    let wanted = execution.bind(wanted.ok_or(MALFORMED)?.left, left.layout())?;
    let (on, store) = (
        execution.bind(&join.on.to_expr(), &layout)?,
        connect(right, key)?,
    );

    let joined = move |mut row: Row| -> Result<Option<Row>, Error> {
        let Some(partner) = store.get(&wanted.eval(&|at| row[at.index()].clone())?) else {
            return Ok(None);
        };
        row.extend_from_slice(partner);
        let passes = on.eval(&|at| row[at.index()].clone())? == true.into();
        Ok(passes.then_some(row))
    };
    let rows = left.filter_map(move |row| row.and_then(&joined).transpose());
    Ok(Stream::new(layout, rows))
}

#[cfg(test)]
mod tests {
    use crate::site::{self, Result, Site};

    #[test]
    fn the_stored_table_is_not_scanned() -> Result<()> {
        let text = Site::new()?
            .plan(super::extend(site::planner()))?
            .to_string();
        assert!(
            text.contains("LookupScan users as u [id, country] by u.id  (rows=1, cost=0)"),
            "{text}"
        );
        assert!(!text.contains("TableScan users"), "{text}");
        Ok(())
    }
}
