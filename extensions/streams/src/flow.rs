//! Runs the operators for streams.
//!
//! Between them flows progress as well as rows, so that a window closes even if a filter drops the
//! row that moved the watermark. The topmost one therefore runs all those below it, with the filters
//! and projections between them. Plans that end are left to the executor.

mod feed;
mod groups;
mod join;
mod order;
mod rows;

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use planner_runtime::{AnyNode, Operator, Plan};
use ruleplan_engine::{Execution, Executor, Layout, Row, Stream};
use rules::algebra::{Filter, Join, Project, Scan};
use rules::scalar::{Expr, Value};
use rules::{ColumnId, columns};

use crate::operators::{
    EndlessScan, Hop, Interleave, Reorder, Sessions, TableJoin, TimedAggregate, TimedJoin,
};
use crate::{EventTime, IsStream};

type Result<T> = std::result::Result<T, ruleplan_engine::Error>;

/// Adds the operators for streams to an executor.
pub fn extend_executor(executor: Executor) -> Executor {
    fn with<T: Operator>(executor: Executor) -> Executor {
        executor.with_operator::<T>(|execution, node| {
            let mut opener = Opener {
                execution: execution.clone(),
                feeds: Vec::new(),
            };
            let flow = opener.operator(node.erased())?;
            let flow = flow.ok_or(ruleplan_engine::Error::Unsupported(node.class().name()))?;
            let rows = flow.events.filter_map(|event| match event {
                Ok(Event::Row(row)) => Some(Ok(row)),
                Ok(Event::Progress { .. }) => None,
                Err(error) => Some(Err(error)),
            });
            Ok(Stream::new(flow.layout, rows))
        })
    }
    let operators = [
        with::<EndlessScan>,
        with::<Hop>,
        with::<TimedAggregate>,
        with::<Sessions>,
        with::<TableJoin>,
        with::<TimedJoin>,
        with::<Interleave>,
        with::<Reorder>,
    ];
    operators
        .iter()
        .fold(executor, |executor, add| add(executor))
}

/// How many rows a run has dropped so far, as they were late or had no time.
pub fn late_rows(execution: &Execution<'_>) -> u64 {
    execution.per_run::<Counts>().late.get()
}

/// The most rows or groups that any one operator of a run has kept at once.
pub fn peak_state(execution: &Execution<'_>) -> usize {
    execution.per_run::<Counts>().peak.get()
}

#[derive(Default)]
struct Counts {
    late: Cell<u64>,
    peak: Cell<usize>,
}

impl Counts {
    fn note_state(&self, kept: usize) {
        self.peak.update(|peak| peak.max(kept));
    }
}

enum Event {
    Row(Row),
    Progress {
        /// The least watermark of the streams below, in microseconds.
        clock: i64,
        /// For each column, a value that no later row is below, or NULL if none is known.
        bounds: Row,
    },
}

struct Flow<'a> {
    layout: Layout,
    events: Box<dyn Iterator<Item = Result<Event>> + 'a>,
    /// A table is read before any stream.
    is_table: bool,
}

/// One operator. `input` is the position of the input that an event came from.
trait Step {
    fn row(&mut self, input: usize, row: Row, out: &mut Vec<Row>) -> Result<()>;

    /// Outputs what is now certain, and returns the bounds of its own later rows.
    fn progress(&mut self, input: usize, bounds: Row, out: &mut Vec<Row>) -> Result<Row>;

    fn end(&mut self, _input: usize, _out: &mut Vec<Row>) -> Result<()> {
        Ok(())
    }

    /// The rows or groups that it keeps.
    fn state(&self) -> usize {
        0
    }
}

struct Opener<'a> {
    execution: Execution<'a>,
    /// A stream is read once, however many scans it has.
    feeds: Vec<feed::Shared<'a>>,
}

impl<'a> Opener<'a> {
    fn open(&mut self, plan: Plan) -> Result<Flow<'a>> {
        let cx = self.execution.cx();
        if cx.ask(plan, IsStream)
            && let Some(flow) = cx.descend(|| self.operator(cx.original(plan)))?
        {
            return Ok(flow);
        }
        let rows = self.execution.open(plan)?;
        Ok(Flow {
            layout: rows.layout().clone(),
            events: Box::new(rows.map(|row| row.map(Event::Row))),
            is_table: true,
        })
    }

    fn operator(&mut self, node: AnyNode<'a>) -> Result<Option<Flow<'a>>> {
        let is_join = node.get::<TableJoin>().is_some() || node.get::<TimedJoin>().is_some();
        let flow = if let Some(scan) = node.get::<Scan>() {
            let watermark = self.execution.cx().ask(node.plan(), EventTime);
            return watermark.map(|own| self.scan(&scan, own)).transpose();
        } else if let Some(filter) = node.get::<Filter>() {
            self.filter(filter)
        } else if let Some(project) = node.get::<Project>() {
            self.project(project)
        } else if let Some(hop) = node.get::<Hop>() {
            self.hop(hop)
        } else if let Some(union) = node.get::<Interleave>() {
            self.interleave(union)
        } else if let Some(aggregate) = node.get::<TimedAggregate>() {
            self.aggregate(aggregate)
        } else if let Some(sessions) = node.get::<Sessions>() {
            self.sessions(sessions)
        } else if let Some(sort) = node.get::<Reorder>() {
            let input = self.open(sort.input(0))?;
            self.sorted(input, &sort.order)
        } else if let Some(join) = node.get::<Join>().filter(|_| is_join) {
            self.join(join)
        } else {
            return Ok(None);
        };
        flow.map(Some)
    }

    fn bind_all<'e>(
        &self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        layout: &Layout,
    ) -> Result<Vec<Expr>> {
        let exprs = exprs.into_iter();
        exprs.map(|own| self.execution.bind(own, layout)).collect()
    }

    fn position(&self, layout: &Layout, id: ColumnId) -> Result<usize> {
        let name = || columns(self.execution.cx()).name(id).to_string();
        (layout.position(id)).ok_or_else(|| ruleplan_engine::Error::MissingColumn(name()))
    }

    /// Feeds `step` from the input that is furthest behind, which keeps its state small.
    fn drive(&self, layout: Layout, inputs: Vec<Flow<'a>>, mut step: impl Step + 'a) -> Flow<'a> {
        let (cx, counts): (_, Rc<Counts>) = (self.execution.cx(), self.execution.per_run());
        let start = |flow: &Flow<'_>| i64::MIN + i64::from(!flow.is_table);
        let mut live: Vec<_> = (inputs.into_iter().enumerate())
            .map(|(at, flow)| (start(&flow), at, flow.events))
            .collect();
        let (mut ready, mut out) = (VecDeque::new(), Vec::new());
        let mut next = move || -> Result<Option<Event>> {
            while ready.is_empty() {
                let Some(lagging) = (0..live.len()).min_by_key(|at| live[*at].0) else {
                    return Ok(None);
                };
                let (own_clock, input, events) = &mut live[lagging];
                let mut progress = None;
                match cx.descend(|| events.next()).transpose()? {
                    Some(Event::Row(row)) => step.row(*input, row, &mut out)?,
                    Some(Event::Progress { clock, bounds }) => {
                        *own_clock = clock;
                        let bounds = step.progress(*input, bounds, &mut out)?;
                        let clock = live.iter().map(|own| own.0).min().unwrap_or(clock);
                        progress = Some(Event::Progress { clock, bounds });
                    }
                    None => step.end(live.remove(lagging).1, &mut out)?,
                }
                counts.note_state(step.state());
                ready.extend(out.drain(..).map(Event::Row).chain(progress));
            }
            Ok(ready.pop_front())
        };
        Flow {
            layout,
            events: Box::new(std::iter::from_fn(move || next().transpose())),
            is_table: false,
        }
    }
}

fn eval(expr: &Expr, row: &[Value]) -> Result<Value> {
    Ok(expr.eval(&|at| row[at.index()].clone())?)
}

fn eval_all(exprs: &[Expr], row: &[Value]) -> Result<Row> {
    exprs.iter().map(|expr| eval(expr, row)).collect()
}

/// Whether no later row can have `value`.
fn has_passed(bound: &Value, value: &Value) -> bool {
    !bound.is_null() && value < bound
}

/// The bounds of `width` columns, of which only one is known.
fn only_bound(width: usize, at: usize, bound: Value) -> Row {
    let mut bounds = vec![Value::Null; width];
    bounds[at] = bound;
    bounds
}
