//! Aggregates and grouping sets.

use indexmap::IndexMap;
use planner_runtime::Node;
use rules::algebra::{Aggregate, AggregateCalls, GroupingSets};
use rules::physical::SortedAggregate;
use rules::scalar::{Accumulator, AggregateCall, Expr, Value};
use rustc_hash::FxBuildHasher;

use super::memory::Held;
use super::{Execution, Executor, Layout, Row, Stream, cells, eval_all};
use crate::error::Result;

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<Aggregate>(|execution, node| {
            aggregate(execution, node.input(0), &node, false)
        })
        .with_operator::<SortedAggregate>(|execution, node| {
            aggregate(execution, node.input(0), &node, true)
        })
        .with_operator::<GroupingSets>(grouping_sets)
}

/// An aggregate call, with its expressions bound to the input's rows.
pub(super) struct BoundCall {
    pub call: AggregateCall,
    args: Vec<Expr>,
    filter: Option<Expr>,
}

impl BoundCall {
    pub fn new(execution: &Execution<'_>, call: AggregateCall, layout: &Layout) -> Result<Self> {
        let filter = execution.bind_all(&call.filter, layout)?.pop();
        Ok(Self {
            args: execution.bind_all(&call.args, layout)?,
            filter,
            call,
        })
    }

    /// The arguments for a row, if it passes the filter.
    pub fn arguments(&self, row: &[Value]) -> Result<Option<Row>> {
        match &self.filter {
            Some(filter) if filter.eval(&cells(row))?.as_bool() != Some(true) => Ok(None),
            _ => eval_all(&self.args, row).map(Some),
        }
    }
}

/// About what an accumulator takes before it keeps any row.
const ACCUMULATOR_BYTES: usize = 96;

type Group = Vec<Box<dyn Accumulator>>;

struct Calls(Vec<BoundCall>);

impl Calls {
    fn new(execution: &Execution<'_>, calls: &AggregateCalls, layout: &Layout) -> Result<Self> {
        let bound = calls
            .iter()
            .map(|(_, call)| BoundCall::new(execution, call.clone(), layout));
        bound.collect::<Result<_>>().map(Self)
    }

    fn start(&self) -> Result<Group> {
        self.0
            .iter()
            .map(|bound| Ok(bound.call.accumulator()?))
            .collect()
    }

    /// Adds a row to some groups, evaluating its arguments once.
    fn add(&self, row: &[Value], groups: &mut [&mut Group], held: &mut Held) -> Result<()> {
        for (at, call) in self.0.iter().enumerate() {
            if let Some(arguments) = call.arguments(row)? {
                for accumulator in groups.iter_mut().map(|group| &mut group[at]) {
                    let before = accumulator.heap_bytes();
                    accumulator.add(&arguments)?;
                    held.grow(|| accumulator.heap_bytes().saturating_sub(before))?;
                }
            }
        }
        Ok(())
    }
}

fn finish(mut key: Row, group: &Group) -> Result<Row> {
    for accumulator in group {
        key.push(accumulator.finish()?);
    }
    Ok(key)
}

/// Groups in the order of their first rows.
#[derive(Default)]
struct Groups(IndexMap<Row, Group, FxBuildHasher>);

impl Groups {
    fn get(&mut self, key: Row, calls: &Calls, held: &mut Held) -> Result<&mut Group> {
        Ok(match self.0.entry(key) {
            indexmap::map::Entry::Occupied(known) => known.into_mut(),
            indexmap::map::Entry::Vacant(new) => {
                held.add(new.key())?;
                held.grow(|| calls.0.len() * ACCUMULATOR_BYTES)?;
                new.insert(calls.start()?)
            }
        })
    }

    fn finish(self) -> impl Iterator<Item = Result<Row>> {
        self.0.into_iter().map(|(key, group)| finish(key, &group))
    }
}

fn aggregate<'a>(
    execution: &Execution<'a>,
    input: planner_runtime::Plan,
    aggregate: &Aggregate,
    is_sorted: bool,
) -> Result<Stream<'a>> {
    let input = execution.open(input)?;
    let keys = execution.bind_columns(&aggregate.keys, input.layout())?;
    let calls = Calls::new(execution, &aggregate.calls, input.layout())?;
    let layout = aggregate
        .keys
        .iter()
        .chain(aggregate.calls.iter().map(|(id, _)| *id))
        .collect();
    if is_sorted && !keys.is_empty() {
        let mut runs = Runs {
            input,
            keys,
            calls,
            current: None,
            held: execution.held(),
        };
        return Ok(Stream::new(
            layout,
            std::iter::from_fn(move || runs.next_group().transpose()),
        ));
    }
    Ok(execution.blocking(layout, move |held| {
        let mut groups = Groups::default();
        if keys.is_empty() {
            groups.get(Row::new(), &calls, held)?;
        }
        for row in input {
            let row = row?;
            let group = groups.get(eval_all(&keys, &row)?, &calls, held)?;
            calls.add(&row, &mut [group], held)?;
        }
        groups.finish().collect()
    }))
}

/// Aggregates an input in which the rows of each group are adjacent.
struct Runs<'a> {
    input: Stream<'a>,
    keys: Vec<Expr>,
    calls: Calls,
    current: Option<(Row, Group)>,
    held: Held,
}

impl Runs<'_> {
    fn next_group(&mut self) -> Result<Option<Row>> {
        for row in self.input.by_ref() {
            let row = row?;
            let key = eval_all(&self.keys, &row)?;
            let ended = self.current.take_if(|(current, _)| *current != key);
            let (_, group) = match &mut self.current {
                Some(current) => current,
                none => {
                    self.held.clear();
                    none.insert((key, self.calls.start()?))
                }
            };
            self.calls.add(&row, &mut [group], &mut self.held)?;
            if let Some((key, group)) = ended {
                return finish(key, &group).map(Some);
            }
        }
        self.current
            .take()
            .map(|(key, group)| finish(key, &group))
            .transpose()
    }
}

fn grouping_sets<'a>(
    execution: &Execution<'a>,
    node: Node<'a, GroupingSets>,
) -> Result<Stream<'a>> {
    let GroupingSets {
        keys,
        sets,
        calls,
        set_index,
        ..
    } = node.fields();
    let input = execution.open(node.input(0))?;
    let key_exprs = execution.bind_columns(keys.iter().map(|key| key.input), input.layout())?;
    let outputs = keys.iter().map(|key| key.output).chain([*set_index]);
    let layout = outputs.chain(calls.iter().map(|(id, _)| *id)).collect();
    let calls = Calls::new(execution, calls, input.layout())?;
    let key_in = move |index: usize, values: &[Value]| -> Row {
        let kept = keys
            .iter()
            .zip(values)
            .map(|(key, value)| sets[index].contains(key.output).then(|| value.clone()));
        kept.map(Value::from)
            .chain([Value::Int(index as i64)])
            .collect()
    };
    Ok(execution.blocking(layout, move |held| {
        let mut groups: Vec<_> = sets.iter().map(|_| Groups::default()).collect();
        for (index, _) in sets.iter().enumerate().filter(|(_, set)| set.is_empty()) {
            groups[index].get(key_in(index, &vec![Value::Null; keys.len()]), &calls, held)?;
        }
        for row in input {
            let row = row?;
            let values = eval_all(&key_exprs, &row)?;
            let targets = groups
                .iter_mut()
                .enumerate()
                .map(|(index, set)| set.get(key_in(index, &values), &calls, held));
            let mut targets = targets.collect::<Result<Vec<_>>>()?;
            calls.add(&row, &mut targets, held)?;
        }
        groups.into_iter().flat_map(Groups::finish).collect()
    }))
}
