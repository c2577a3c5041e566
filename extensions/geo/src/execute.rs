//! Runs the spatial operators.

use std::cell::Cell;
use std::collections::HashMap;
use std::iter::repeat_n;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use planner_runtime::Node;
use ruleplan_engine::{Error, Execution, Executor, Layout, Row, Stream};
use rules::algebra::JoinKind;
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
struct Trees(Mutex<HashMap<TreeName, Arc<Tree>>>);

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
    let tree = match kept {
        Some(tree) => tree,
        None => {
            let rows = execution.open(whole)?.collect::<Result<_, _>>()?;
            let tree = Arc::new(Tree::new(&name.2, rows));
            known().insert(name, tree.clone());
            tree
        }
    };
    let found = tree.search(&probe.place(&[]));
    let candidates = execution.per_run::<Candidates>();
    candidates.0.update(|count| count + found.len() as u64);
    let rows = found.into_iter().map(move |at| Ok(tree.rows[at].clone()));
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
    let mut join = Joining {
        kind: node.kind,
        on: bind(&node.on)?,
        rest: bind(&node.on.filter(|own| own != near.condition))?,
        function: near.function.clone(),
        indexed: near.indexed,
        sides: Side::both(execution, &near, layouts.each_ref())?,
        widths: layouts.each_ref().map(|own| own.ids().len()),
        right: Some(right),
        tree: None,
        matched: Vec::new(),
        candidates: execution.per_run(),
    };
    let layout = match node.kind {
        JoinKind::Semi | JoinKind::Anti => layouts[0].clone(),
        _ => both,
    };
    let (mut left, mut has_ended) = (left.fuse(), false);
    let batches = std::iter::from_fn(move || match left.next() {
        Some(row) => Some(row.and_then(|row| join.for_left(row))),
        None if std::mem::replace(&mut has_ended, true) => None,
        None => Some(join.unmatched_right()),
    });
    let rows = batches.flat_map(|batch| {
        let (rows, error) = batch.map_or_else(|error| (vec![], Some(error)), |rows| (rows, None));
        rows.into_iter().map(Ok).chain(error.map(Err))
    });
    Ok(Stream::new(layout, rows))
}

struct Joining<'a> {
    kind: JoinKind,
    on: Conjuncts,
    /// `on` without the call of `function`, whose arguments are computed once for each row.
    rest: Conjuncts,
    function: Function,
    indexed: usize,
    sides: [Side; 2],
    widths: [usize; 2],
    /// `None` once it has been read into `tree`, which waits until it is needed.
    right: Option<Stream<'a>>,
    tree: Option<Rc<Tree>>,
    matched: Vec<bool>,
    candidates: Rc<Candidates>,
}

impl Joining<'_> {
    fn tree(&mut self) -> Result<Rc<Tree>, Error> {
        if let Some(tree) = &self.tree {
            return Ok(tree.clone());
        }
        let rows = self.right.take().into_iter().flatten();
        let tree = Tree::new(&self.sides[1], rows.collect::<Result<_, _>>()?);
        self.matched = vec![false; tree.rows.len()];
        Ok(self.tree.insert(Rc::new(tree)).clone())
    }

    fn for_left(&mut self, mut left: Row) -> Result<Vec<Row>, Error> {
        let (tree, place) = (self.tree()?, self.sides[0].place(&left));
        let mut pairs = Vec::new();
        for at in tree.search(&place) {
            if !self.holds([&left, &tree.rows[at]], [&place, &tree.places[at]])? {
                continue;
            }
            match self.kind {
                JoinKind::Semi => return Ok(vec![left]),
                JoinKind::Anti => return Ok(Vec::new()),
                JoinKind::Single if !pairs.is_empty() => return Err(Error::SecondRow),
                _ => pairs.push([&left[..], &tree.rows[at]].concat()),
            }
            self.matched[at] = true;
        }
        match self.kind {
            JoinKind::Anti => pairs.push(left),
            JoinKind::Left | JoinKind::Full | JoinKind::Single if pairs.is_empty() => {
                left.extend(repeat_n(Value::Null, self.widths[1]));
                pairs.push(left);
            }
            _ => {}
        }
        Ok(pairs)
    }

    fn holds(&self, [left, right]: [&Row; 2], places: [&Place; 2]) -> Result<bool, Error> {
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
        ] = places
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

    fn unmatched_right(&mut self) -> Result<Vec<Row>, Error> {
        if !matches!(self.kind, JoinKind::Right | JoinKind::Full) {
            return Ok(Vec::new());
        }
        let (tree, padding) = (self.tree()?, vec![Value::Null; self.widths[0]]);
        let rows = tree.rows.iter().zip(&self.matched);
        let unmatched = rows.filter(|(_, matched)| !**matched);
        Ok(unmatched
            .map(|(row, _)| [&padding[..], row].concat())
            .collect())
    }
}
