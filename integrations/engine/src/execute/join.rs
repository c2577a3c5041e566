//! Joins and mark joins that store their right input. All keep the order of the left rows; the right
//! rows that a right or full join pads come last.

use planner_runtime::AnyNode;
use rules::algebra::{Join, JoinKind, MarkJoin};
use rules::ordered::RangeJoin;
use rules::physical::{MergeJoin, NestedLoopJoin, NestedLoopMarkJoin};
use rules::scalar::{Conjuncts, Value};

use super::candidates::{Finder, Method};
use super::intervals::Ends;
use super::memory::Held;
use super::pairing::{Output, Pairing, Spec};
use super::stream::flatten;
use super::{Execution, Executor, Row, Stream};
use crate::error::Result;

/// About what a right row takes in a hash table.
const BUCKET_BYTES: usize = 128;

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<Join>(|execution, node| {
            join(execution, node.erased(), Spec::join(node.kind, &node.on))
        })
        .with_operator::<MarkJoin>(|execution, node| {
            join(
                execution,
                node.erased(),
                Spec::mark(node.mark, &node.on, &node.test),
            )
        })
}

fn join<'a>(execution: &Execution<'a>, node: AnyNode<'a>, spec: Spec) -> Result<Stream<'a>> {
    let (left, right) = (
        execution.open(node.inputs()[0])?,
        execution.open(node.inputs()[1])?,
    );
    let layouts = [left.layout(), right.layout()];
    let method = if let Some(merge) = node.get::<MergeJoin>() {
        Method::merge(execution, [&merge.left_keys, &merge.right_keys], layouts)?
    } else if node.get::<RangeJoin>().is_some() {
        Method::Range(Ends::new(execution, &spec.on, layouts)?)
    } else if node.get::<NestedLoopJoin>().is_some() || node.get::<NestedLoopMarkJoin>().is_some() {
        Method::NestedLoop
    } else {
        Method::hash(execution, &spec.on, &spec.test, layouts)?
    };
    let pairing = Pairing::new(execution, &spec, layouts)?;
    Ok(Batches::stream(execution, pairing, method, [left, right]))
}

/// An index on the right rows of a join of your own, for [`Execution::join_by_index`].
pub trait JoinIndex {
    /// Takes all the right rows. It is called once, before the other methods.
    fn build(&mut self, right: &[Row]) -> Result<()>;

    /// The positions of at least those right rows that match `left`, each once.
    fn candidates(&mut self, left: &[Value]) -> Result<Vec<usize>>;

    /// Whether the join's whole condition holds of `left` and `right`. That is the row at `position`,
    /// one of the latest candidates.
    fn matches(&self, left: &[Value], right: &[Value], position: usize) -> Result<bool>;
}

impl<'a> Execution<'a> {
    /// A join of any kind, whose pairs `index` finds. The right rows are read when they are first
    /// needed, and count against the [memory limit](Self::with_memory_limit).
    pub fn join_by_index(
        &self,
        kind: JoinKind,
        left: Stream<'a>,
        right: Stream<'a>,
        index: impl JoinIndex + 'static,
    ) -> Result<Stream<'a>> {
        let spec = Spec::join(kind, &Conjuncts::empty());
        let pairing = Pairing::new(self, &spec, [left.layout(), right.layout()])?;
        let method = Method::Index(Box::new(index));
        Ok(Batches::stream(self, pairing, method, [left, right]))
    }
}

/// The output of a join, in one batch for each left row and one for the unmatched right rows.
struct Batches<'a> {
    pairing: Pairing,
    method: Method,
    /// `None` once it has ended.
    left: Option<Stream<'a>>,
    /// `None` once it has been read into `rows`, which waits until they are needed.
    right: Option<Stream<'a>>,
    rows: Vec<Row>,
    matched: Vec<bool>,
    finder: Finder,
    held: Held,
}

impl<'a> Batches<'a> {
    fn stream(
        execution: &Execution<'a>,
        pairing: Pairing,
        method: Method,
        [left, right]: [Stream<'a>; 2],
    ) -> Stream<'a> {
        let layout = pairing.layout.clone();
        let batches = Self {
            pairing,
            method,
            left: Some(left),
            right: Some(right),
            rows: Vec::new(),
            matched: Vec::new(),
            finder: Finder::default(),
            held: execution.held(),
        };
        Stream::new(
            layout,
            flatten(batches.map(|batch| Ok(batch?.into_iter().map(Ok)))),
        )
    }

    fn read_right(&mut self) -> Result<()> {
        if let Some(right) = self.right.take() {
            self.rows = self.held.collect(right)?;
            match &mut self.method {
                Method::Hash(_) => self.held.grow(|| self.rows.len() * BUCKET_BYTES)?,
                Method::Index(index) => index.build(&self.rows)?,
                _ => {}
            }
            self.matched = vec![false; self.rows.len()];
            self.finder = Finder::new(&self.method, &self.rows);
        }
        Ok(())
    }

    /// A merge reads no further than the first right row beyond the left one.
    fn read_right_past(&mut self, left: &[Value]) -> Result<()> {
        while !self.method.is_beyond(left, self.rows.last())? {
            let Some(row) = self.right.as_mut().and_then(Iterator::next) else {
                self.right = None;
                break;
            };
            self.finder.add(self.rows.len());
            let row = row?;
            self.held.add(&row)?;
            self.rows.push(row);
            self.matched.push(false);
        }
        Ok(())
    }

    fn for_left(&mut self, left: Row) -> Result<Vec<Row>> {
        match self.method {
            Method::Merge(_) => self.read_right_past(&left)?,
            _ => self.read_right()?,
        }
        let (pairing, rows, matched) = (&self.pairing, &self.rows, &mut self.matched);
        match (&mut self.method, pairing.output) {
            (Method::Range(ends), Output::Rows(kind)) => {
                let found = self.finder.intervals.find(ends, &left);
                let holds = |left: &[Value], at: usize| pairing.holds(left, &rows[at]);
                pairing.join(kind, left, rows, found, holds, matched)
            }
            (Method::Index(index), Output::Rows(kind)) => {
                let found = index.candidates(&left)?.into_iter();
                let holds = |left: &[Value], at: usize| index.matches(left, &rows[at], at);
                pairing.join(kind, left, rows, found, holds, matched)
            }
            (method, _) => {
                let found = self.finder.find(method, &left, rows)?;
                pairing.pair(left, rows, &found, matched)
            }
        }
    }

    fn unmatched_right(&mut self) -> Result<Vec<Row>> {
        self.read_right()?;
        let unmatched = self
            .rows
            .drain(..)
            .zip(&self.matched)
            .filter(|(_, matched)| !**matched);
        Ok(unmatched
            .map(|(row, _)| self.pairing.pad_right(row))
            .collect())
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Vec<Row>>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(left) = self.left.as_mut()?.next() {
            return Some(left.and_then(|left| self.for_left(left)));
        }
        self.left = None;
        let pads_right = matches!(
            self.pairing.output,
            Output::Rows(JoinKind::Right | JoinKind::Full)
        );
        pads_right.then(|| self.unmatched_right())
    }
}
