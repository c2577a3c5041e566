//! Aggregates groups that time closes: windows and sessions.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use planner_runtime::Node;
use ruleplan_engine::{Layout, Row};
use rules::ColumnId;
use rules::algebra::{Aggregate, SortKey};
use rules::scalar::{Accumulator, AggregateCall, Expr, Value};

use super::{Flow, Opener, Result, Step, eval, eval_all, has_passed, only_bound};
use crate::operators::{Sessions, TimedAggregate};
use crate::windows::{Span, micros};

impl<'a> Opener<'a> {
    pub(super) fn aggregate(&mut self, node: Node<'a, TimedAggregate>) -> Result<Flow<'a>> {
        let input = self.open(node.input(0))?;
        let (layout, grouping) = self.grouping(&node, &node.clocks, &input.layout)?;
        let step = Windows {
            grouping,
            clocks: node.clocks.len(),
            open: BTreeMap::new(),
        };
        Ok(self.drive(layout, vec![input], step))
    }

    pub(super) fn sessions(&mut self, node: Node<'a, Sessions>) -> Result<Flow<'a>> {
        let input = self.open(node.input(0))?;
        // In the order of time, no row can bridge two sessions.
        let input = self.sorted(input, &[SortKey::ascending(node.time)])?;
        let (layout, grouping) = self.grouping(&node, &[node.time], &input.layout)?;
        let step = OpenSessions {
            grouping,
            gap: node.gap,
            open: BTreeMap::new(),
            by_end: BTreeSet::new(),
        };
        Ok(self.drive(layout, vec![input], step))
    }

    /// The output has the `clocks`, the other keys, and then the calls.
    fn grouping(
        &self,
        aggregate: &Aggregate,
        clocks: &[ColumnId],
        input: &Layout,
    ) -> Result<(Layout, Grouping)> {
        let others = aggregate.keys.iter().filter(|key| !clocks.contains(key));
        let keys: Vec<_> = clocks.iter().copied().chain(others).collect();
        let bind = |(_, call): &(ColumnId, AggregateCall)| {
            Ok(Call {
                args: self.bind_all(&call.args, input)?,
                filter: self.bind_all(&call.filter, input)?.pop(),
                call: call.clone(),
            })
        };
        let positions = keys.iter().map(|key| self.position(input, *key));
        let grouping = Grouping {
            keys: positions.collect::<Result<_>>()?,
            calls: aggregate.calls.iter().map(bind).collect::<Result<_>>()?,
        };
        let calls = aggregate.calls.iter().map(|call| call.0);
        Ok((keys.into_iter().chain(calls).collect(), grouping))
    }
}

struct Call {
    call: AggregateCall,
    args: Vec<Expr>,
    filter: Option<Expr>,
}

type Group = Vec<Box<dyn Accumulator>>;

struct Grouping {
    /// Their positions in the input.
    keys: Vec<usize>,
    calls: Vec<Call>,
}

impl Grouping {
    fn key(&self, row: &[Value]) -> Row {
        self.keys.iter().map(|at| row[*at].clone()).collect()
    }

    fn start(&self) -> Result<Group> {
        let calls = self.calls.iter();
        calls.map(|own| Ok(own.call.accumulator()?)).collect()
    }

    fn add(&self, group: &mut Group, row: &[Value]) -> Result<()> {
        for (call, accumulator) in self.calls.iter().zip(group) {
            let passes = call.filter.as_ref().map(|own| eval(own, row)).transpose()?;
            if passes.is_none_or(|own| own.as_bool() == Some(true)) {
                accumulator.add(&eval_all(&call.args, row)?)?;
            }
        }
        Ok(())
    }

    fn width(&self) -> usize {
        self.keys.len() + self.calls.len()
    }
}

fn finished(mut key: Row, group: &Group) -> Result<Row> {
    for accumulator in group {
        key.push(accumulator.finish()?);
    }
    Ok(key)
}

struct Windows {
    grouping: Grouping,
    /// How many of the first keys are monotonic.
    clocks: usize,
    open: BTreeMap<Row, Group>,
}

impl Windows {
    fn close(&mut self, is_due: impl Fn(&Row) -> bool, out: &mut Vec<Row>) -> Result<()> {
        while let Some(first) = self.open.first_entry().filter(|own| is_due(own.key())) {
            let (key, group) = first.remove_entry();
            out.push(finished(key, &group)?);
        }
        Ok(())
    }
}

impl Step for Windows {
    fn row(&mut self, _: usize, row: Row, _: &mut Vec<Row>) -> Result<()> {
        let group = match self.open.entry(self.grouping.key(&row)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(self.grouping.start()?),
        };
        self.grouping.add(group, &row)
    }

    fn progress(&mut self, _: usize, bounds: Row, out: &mut Vec<Row>) -> Result<Row> {
        let (bounds, clocks) = (self.grouping.key(&bounds), self.clocks);
        self.close(
            |key| (0..clocks).any(|at| has_passed(&bounds[at], &key[at])),
            out,
        )?;
        Ok(only_bound(self.grouping.width(), 0, bounds[0].clone()))
    }

    fn end(&mut self, _: usize, out: &mut Vec<Row>) -> Result<()> {
        self.close(|_| true, out)
    }

    fn state(&self) -> usize {
        self.open.len()
    }
}

struct Session {
    start: Value,
    /// The gap after its last row so far.
    end: i64,
    group: Group,
}

/// A key here is without the time.
struct OpenSessions {
    grouping: Grouping,
    gap: Span,
    open: BTreeMap<Row, Session>,
    by_end: BTreeSet<(i64, Row)>,
}

impl OpenSessions {
    fn close(&mut self, now: i64, out: &mut Vec<Row>) -> Result<()> {
        while self.by_end.first().is_some_and(|first| first.0 <= now) {
            let first = self.by_end.pop_first();
            if let Some((mut key, session)) = first.and_then(|own| self.open.remove_entry(&own.1)) {
                key.insert(0, session.start);
                out.push(finished(key, &session.group)?);
            }
        }
        Ok(())
    }
}

impl Step for OpenSessions {
    fn row(&mut self, _: usize, row: Row, out: &mut Vec<Row>) -> Result<()> {
        let mut key = self.grouping.key(&row);
        let start = key.remove(0);
        let Some(now) = micros(&start) else {
            return Ok(());
        };
        self.close(now, out)?;
        let end = now + self.gap.0;
        let session = match self.open.entry(key.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let group = self.grouping.start()?;
                new.insert(Session { start, end, group })
            }
        };
        let earlier = (std::mem::replace(&mut session.end, end), key);
        self.by_end.remove(&earlier);
        self.by_end.insert((end, earlier.1));
        self.grouping.add(&mut session.group, &row)
    }

    fn progress(&mut self, _: usize, bounds: Row, out: &mut Vec<Row>) -> Result<Row> {
        if let Some(now) = micros(&bounds[self.grouping.keys[0]]) {
            self.close(now, out)?;
        }
        // A session that never pauses could have started at any time.
        Ok(vec![Value::Null; self.grouping.width()])
    }

    fn end(&mut self, _: usize, out: &mut Vec<Row>) -> Result<()> {
        self.close(i64::MAX, out)
    }

    fn state(&self) -> usize {
        self.open.len()
    }
}
