//! Runs the spatial operators.

use std::cell::Cell;
use std::collections::HashMap;

use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use planner_runtime::Node;
use ruleplan_engine::{Error, Execution, Executor, JoinIndex, Layout, Row, Stream};

use rules::catalog::Table;
use rules::physical::{NestedLoopJoin, TableScan};
use rules::scalar::{Conjuncts, DataType, Function, Value};
use rules::{ColumnId, ColumnSet};

use crate::nearness::Nearness;
use crate::spatial::{RTreeScan, SpatialJoin};
use crate::tree::{Place, Side, Tree};

/// Adds the spatial operators to an executor. A tree lasts for one run of a plan.
pub fn extend_executor(executor: Executor) -> Executor {
    executor
        .with_operator::<RTreeScan>(|execution, node| scan(execution, node, &execution.per_run()))
        .with_operator::<SpatialJoin>(join)
}

/// Like [`extend_executor`], but the tree of a scan lasts as long as the executor, so that later
/// queries do not read the table. It is for tables that do not change meanwhile.
pub fn keep_trees(executor: Executor) -> Executor {
    let trees = Trees::default();
    extend_executor(executor)
        .with_operator::<RTreeScan>(move |execution, node| scan(execution, node, &trees))
}

/// How many rows the R-trees of a run have found so far. Each took an exact test.
pub fn tested_candidates(execution: &Execution<'_>) -> u64 {
    execution.per_run::<Candidates>().0.get()
}

#[derive(Default)]
struct Candidates(Cell<u64>);

/// A table, the positions of the columns that are read, and what is indexed.
type TreeName = (Table, Vec<usize>, Side);

#[derive(Default)]
struct Trees(Mutex<HashMap<TreeName, Arc<Indexed>>>);

struct Indexed {
    rows: Vec<Row>,
    tree: Tree,
}

fn scan<'a>(
    execution: &Execution<'a>,
    scan: Node<'a, RTreeScan>,
    trees: &Trees,
) -> Result<Stream<'a>, Error> {
    let whole = TableScan::new(scan.table.clone(), scan.columns.clone());
    let whole = execution.cx().add(whole, []);
    let own = scan.columns.outputs();
    let outer = scan.near.columns().difference(&own);
    let near = Nearness::of(&scan.near, &own, &outer)
        .ok_or(Error::Unsupported("RTreeScan, without a spatial condition"))?;
    let layout: Layout = scan.columns.iter().map(|column| column.id).collect();
    let [probe, indexed] = Side::both(execution, &near, [&Layout::default(), &layout])?;

    let positions = scan.columns.iter().map(|column| column.position);
    let name = (scan.table.clone(), positions.collect(), indexed);
    let known = || trees.0.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = known().get(&name).cloned();
    let table = match kept {
        Some(table) => table,
        None => {
            let rows: Vec<_> = execution.open(whole)?.collect::<Result<_, _>>()?;
            let tree = Tree::new(&name.2, &rows);
            let table = Arc::new(Indexed { rows, tree });
            known().insert(name, table.clone());
            table
        }
    };
    let found = table.tree.search(&probe.place(&[]));
    let candidates = execution.per_run::<Candidates>();
    candidates.0.update(|count| count + found.len() as u64);
    let rows = found.into_iter().map(move |at| Ok(table.rows[at].clone()));
    Ok(Stream::new(layout, rows))
}

fn join<'a>(execution: &Execution<'a>, node: Node<'a, SpatialJoin>) -> Result<Stream<'a>, Error> {
    let left = execution.open(node.input(0))?;
    let right = execution.open(node.input(1))?;
    let layouts = [left.layout().clone(), right.layout().clone()];
    let [left_ids, right_ids] =
        (layouts.each_ref()).map(|own| own.ids().iter().copied().collect::<ColumnSet>());
    let Some(near) = Nearness::between(&node.on, &left_ids, &right_ids) else {
        let looping = NestedLoopJoin::new(node.kind, node.on.clone());
        return execution.open(execution.cx().add(looping, node.inputs().iter().copied()));
    };
    let both: Layout = layouts.iter().flat_map(Layout::ids).copied().collect();
    let bind = |conditions: &Conjuncts| -> Result<Conjuncts, Error> {
        let bound = conditions.iter().map(|own| execution.bind(own, &both));
        bound.collect()
    };
    let index = TreeIndex {
        on: bind(&node.on)?,
        rest: bind(&node.on.filter(|own| own != near.condition))?,
        function: near.function.clone(),
        indexed: near.indexed,
        sides: Side::both(execution, &near, layouts.each_ref())?,
        tree: Tree::default(),
        probe: Place::Nowhere,
        candidates: execution.per_run(),
    };
    execution.join_by_index(node.kind, left, right, index)
}

struct TreeIndex {
    on: Conjuncts,
    /// `on` without the call of `function`, whose arguments are computed once for each row.
    rest: Conjuncts,
    function: Function,
    indexed: usize,
    sides: [Side; 2],
    tree: Tree,
    /// Where the latest left row is.
    probe: Place,
    candidates: Rc<Candidates>,
}

impl JoinIndex for TreeIndex {
    fn build(&mut self, right: &[Row]) -> Result<(), Error> {
        self.tree = Tree::new(&self.sides[1], right);
        Ok(())
    }

    fn candidates(&mut self, left: &[Value]) -> Result<Vec<usize>, Error> {
        self.probe = self.sides[0].place(left);
        Ok(self.tree.search(&self.probe))
    }

    fn matches(&self, left: &[Value], right: &[Value], position: usize) -> Result<bool, Error> {
        self.candidates.0.update(|count| count + 1);
        let cells = |at: ColumnId| {
            let in_right = || &right[at.index() - left.len()];
            left.get(at.index()).unwrap_or_else(in_right).clone()
        };
        let [
            Place::Known {
                geometry: probe,
                distance: own,
                ..
            },
            Place::Known {
                geometry, distance, ..
            },
        ] = [&self.probe, &self.tree.places[position]]
        else {
            return Ok(self.on.holds(&cells)?);
        };
        let distance = own.as_ref().or(distance.as_ref());
        let mut args = [geometry, probe, distance.unwrap_or(&Value::Null)].map(Value::clone);
        args.swap(0, self.indexed);
        let args = &args[..2 + usize::from(distance.is_some())];
        Ok(match self.function.invoke(args, DataType::Boolean) {
            Ok(is_near) => is_near.as_bool() == Some(true) && self.rest.holds(&cells)?,
            // An earlier condition may have kept the call from being made.
            Err(_) => self.on.holds(&cells)?,
        })
    }
}
