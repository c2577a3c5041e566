//! Joins, mark joins and their correlated forms. All keep the order of the left rows; the right
//! rows that a right or full join pads come last.

use std::iter::repeat_n;

use planner_runtime::{AnyNode, Node, Plan};
use rules::ColumnId;
use rules::algebra::{Apply, Join, JoinKind, MarkApply, MarkJoin, OutputColumns};
use rules::lookup::LookupJoin;
use rules::ordered::RangeJoin;
use rules::physical::{MergeJoin, NestedLoopJoin, NestedLoopMarkJoin};
use rules::scalar::{Conjuncts, Expr, Value};

use super::candidates::{Candidates, Finder, Method};
use super::intervals::Ends;
use super::lookup::Lookup;
use super::memory::Held;
use super::stream::flatten;
use super::{Execution, Executor, Layout, Row, Stream};
use crate::error::{Error, Result};

/// About what a right row takes in a hash table.
const BUCKET_BYTES: usize = 128;

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<Join>(|execution, node| {
            join(execution, node.erased(), Spec::join(node.kind, &node.on))
        })
        .with_operator::<LookupJoin>(lookup_join)
        .with_operator::<MarkJoin>(|execution, node| {
            join(
                execution,
                node.erased(),
                Spec::mark(node.mark, &node.on, &node.test),
            )
        })
        .with_operator::<Apply>(|execution, node| {
            apply(execution, node.erased(), Spec::join(node.kind, &node.on))
        })
        .with_operator::<MarkApply>(|execution, node| {
            apply(
                execution,
                node.erased(),
                Spec::mark(node.mark, &node.on, &node.test),
            )
        })
}

#[derive(Clone, Copy)]
enum Output {
    Rows(JoinKind),
    Mark(ColumnId),
}

struct Spec {
    output: Output,
    on: Conjuncts,
    test: Conjuncts,
}

impl Spec {
    fn join(kind: JoinKind, on: &Conjuncts) -> Self {
        Self {
            output: Output::Rows(kind),
            on: on.clone(),
            test: Conjuncts::empty(),
        }
    }

    fn mark(mark: ColumnId, on: &Conjuncts, test: &Conjuncts) -> Self {
        Self {
            output: Output::Mark(mark),
            on: on.clone(),
            test: test.clone(),
        }
    }
}

/// Makes the output for one left row.
struct Pairing {
    output: Output,
    on: Conjuncts,
    test: Expr,
    layout: Layout,
    widths: [usize; 2],
}

impl Pairing {
    fn new(execution: &Execution<'_>, spec: &Spec, [left, right]: [&Layout; 2]) -> Result<Self> {
        let both = left.followed_by(right.ids().iter().copied());
        Ok(Self {
            output: spec.output,
            on: execution.bind_predicate(&spec.on, &both)?,
            test: execution.bind(&spec.test.to_expr(), &both)?,
            widths: [left.ids().len(), right.ids().len()],
            layout: match spec.output {
                Output::Rows(JoinKind::Semi | JoinKind::Anti) => left.clone(),
                Output::Rows(_) => both,
                Output::Mark(mark) => left.followed_by([mark]),
            },
        })
    }

    fn pair(
        &self,
        mut left: Row,
        right: &[Row],
        found: &Candidates<'_>,
        matched: &mut [bool],
    ) -> Result<Vec<Row>> {
        let Output::Rows(kind) = self.output else {
            left.push(self.mark(&left, right, found)?);
            return Ok(vec![left]);
        };
        let found = found.likely.iter().chain(found.doubtful);
        self.join(kind, left, right, found.copied(), matched)
    }

    fn join(
        &self,
        kind: JoinKind,
        mut left: Row,
        right: &[Row],
        found: impl Iterator<Item = usize>,
        matched: &mut [bool],
    ) -> Result<Vec<Row>> {
        let mut pairs = Vec::new();
        for at in found {
            if !self.on.holds(&pair_cells(&left, &right[at]))? {
                continue;
            }
            match kind {
                JoinKind::Semi => return Ok(vec![left]),
                JoinKind::Anti => return Ok(Vec::new()),
                JoinKind::Single if !pairs.is_empty() => return Err(Error::SecondRow),
                _ => pairs.push([&left[..], &right[at]].concat()),
            }
            matched[at] = true;
        }
        match kind {
            JoinKind::Anti => pairs.push(left),
            JoinKind::Left | JoinKind::Full | JoinKind::Single if pairs.is_empty() => {
                left.extend(repeat_n(Value::Null, self.widths[1]));
                pairs.push(left);
            }
            _ => {}
        }
        Ok(pairs)
    }

    fn pair_with_all(&self, left: Row, right: &[Row]) -> Result<Vec<Row>> {
        let all = Candidates {
            likely: &Vec::from_iter(0..right.len()),
            doubtful: &[],
        };
        self.pair(left, right, &all, &mut vec![false; right.len()])
    }

    fn mark(&self, left: &[Value], right: &[Row], found: &Candidates<'_>) -> Result<Value> {
        let mut mark = Value::Boolean(false);
        for (tried, &at) in found.likely.iter().chain(found.doubtful).enumerate() {
            if mark.is_null() && tried >= found.likely.len() {
                break;
            }
            let cells = pair_cells(left, &right[at]);
            if self.on.holds(&cells)? {
                match self.test.eval(&cells)? {
                    Value::Boolean(true) => return Ok(true.into()),
                    Value::Null => mark = Value::Null,
                    _ => {}
                }
            }
        }
        Ok(mark)
    }
}

fn pair_cells(left: &[Value], right: &[Value]) -> impl Fn(ColumnId) -> Value {
    |at| {
        left.get(at.index())
            .unwrap_or_else(|| &right[at.index() - left.len()])
            .clone()
    }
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
    let layout = pairing.layout.clone();
    let (rows, matched, finder) = Default::default();
    let batches = Batches {
        pairing,
        method,
        left: Some(left),
        right: Some(right),
        rows,
        matched,
        finder,
        held: execution.held(),
    };
    Ok(Stream::new(
        layout,
        flatten(batches.map(|batch| Ok(batch?.into_iter().map(Ok)))),
    ))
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

impl Batches<'_> {
    fn read_right(&mut self) -> Result<()> {
        if let Some(right) = self.right.take() {
            self.rows = self.held.collect(right)?;
            if let Method::Hash(_) = self.method {
                self.held.grow(|| self.rows.len() * BUCKET_BYTES)?;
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
        if let (Method::Range(ends), Output::Rows(kind)) = (&self.method, self.pairing.output) {
            let (found, matched) = (self.finder.intervals.find(ends, &left), &mut self.matched);
            return self.pairing.join(kind, left, &self.rows, found, matched);
        }
        let found = self.finder.find(&self.method, &left, &self.rows)?;
        self.pairing
            .pair(left, &self.rows, &found, &mut self.matched)
    }

    fn unmatched_right(&mut self) -> Result<Vec<Row>> {
        self.read_right()?;
        let unmatched = self
            .rows
            .drain(..)
            .zip(&self.matched)
            .filter(|(_, matched)| !**matched);
        let padding = repeat_n(Value::Null, self.pairing.widths[0]);
        Ok(unmatched
            .map(|(row, _)| padding.clone().chain(row).collect())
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

fn apply<'a>(execution: &Execution<'a>, node: AnyNode<'a>, spec: Spec) -> Result<Stream<'a>> {
    if matches!(spec.output, Output::Rows(JoinKind::Right | JoinKind::Full)) {
        return Err(Error::Unsupported("Apply, as a right or full join"));
    }
    let (left, right): (Stream<'a>, Plan) = (execution.open(node.inputs()[0])?, node.inputs()[1]);
    let layouts = [
        left.layout().clone(),
        execution.cx.ask(right, OutputColumns).iter().collect(),
    ];
    let pairing = Pairing::new(execution, &spec, layouts.each_ref())?;
    let (layout, execution) = (pairing.layout.clone(), execution.clone());
    let batches = left.map(move |left| {
        let left = left?;
        let inner = execution.with_outer_row(layouts[0].clone(), left.clone());
        let rows = inner.select(inner.open(right)?, layouts[1].ids().iter().copied())?;
        let rows = execution.held().collect(rows)?;
        Ok(pairing.pair_with_all(left, &rows)?.into_iter().map(Ok))
    });
    Ok(Stream::new(layout, flatten(batches)))
}

fn lookup_join<'a>(execution: &Execution<'a>, node: Node<'a, LookupJoin>) -> Result<Stream<'a>> {
    let join = node.erased().get::<Join>();
    let join = join
        .filter(|join| !matches!(join.kind, JoinKind::Right | JoinKind::Full))
        .ok_or(Error::Unsupported("LookupJoin, as a right or full join"))?;
    let left = execution.open(join.input(0))?;
    let mut lookup = Lookup::new(execution, join, left.layout())?;
    let spec = Spec::join(join.kind, &join.on);
    let pairing = Pairing::new(execution, &spec, [left.layout(), &lookup.layout])?;
    let layout = pairing.layout.clone();
    let batches = left.map(move |left| {
        let left = left?;
        let rows = lookup.fetch(&left)?;
        Ok(pairing.pair_with_all(left, &rows)?.into_iter().map(Ok))
    });
    Ok(Stream::new(layout, flatten(batches)))
}
