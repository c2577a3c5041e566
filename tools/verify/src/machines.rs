//! Runs a plan for a cluster as a cluster would. In one process an exchange changes nothing, so a
//! rule that forgot one would pass.

use std::hash::BuildHasher;

use planner_runtime::{Cx, Plan, Traits};
use ruleplan_engine::{Error, Executor, Row};
use rules::algebra::{FreeColumns, OutputColumns, Values};
use rules::physical::{Distribution, Exchange, Spread};
use rules::{ColumnId, List};
use rustc_hash::FxBuildHasher;

use crate::reference;

pub(crate) const MACHINES: usize = 3;

/// The rows of each machine. What is on a single machine is on the first.
type Parts = [Vec<Row>; MACHINES];

pub(crate) fn spread(cx: &Cx, traits: Traits) -> &Spread {
    traits.get::<Distribution>(cx).unwrap_or(&Spread::Any)
}

pub(crate) struct Machines<'a> {
    pub executor: &'a Executor,
    pub cx: &'a Cx,
}

impl Machines<'_> {
    /// The rows of one machine after another, with the columns of `plan` in the order of their ids.
    pub fn rows(&self, plan: Plan) -> Result<Vec<Row>, Error> {
        Ok(self.read(plan.bare(), false)?.concat())
    }

    fn ids(&self, plan: Plan) -> Vec<ColumnId> {
        self.cx.ask(plan, OutputColumns).iter().collect()
    }

    fn delivered(&self, plan: Plan) -> &Spread {
        match self.cx.original(plan).class().is_physical() {
            true => spread(self.cx, self.cx.delivered(plan)),
            false => &Spread::Any,
        }
    }

    /// The rows of `plan` as the operator above reads them. Of rows that are on every machine it
    /// reads one copy, unless it asks for all or `passes_copies` on.
    fn read(&self, plan: Plan, passes_copies: bool) -> Result<Parts, Error> {
        let (requested, delivered) = (spread(self.cx, plan.request()), self.delivered(plan));
        let mut parts = self.parts(plan.bare())?;
        self.check_places(plan, &parts, delivered)?;
        if *delivered == Spread::Broadcast && *requested != Spread::Broadcast && !passes_copies {
            parts[1..].iter_mut().for_each(Vec::clear);
        }
        self.check_places(plan, &parts, requested)?;
        Ok(parts)
    }

    fn parts(&self, plan: Plan) -> Result<Parts, Error> {
        let (cx, node, ids) = (self.cx, self.cx.original(plan), self.ids(plan));
        let Some(&first) = node.inputs().first().filter(|_| node.class().is_physical()) else {
            let rows = reference::rows(self.executor, cx, plan, &ids)?;
            return Ok(placed(rows, &ids, self.delivered(plan)));
        };
        if let Some(exchange) = node.get::<Exchange>() {
            let rows = self.read(first, false)?.concat();
            return Ok(placed(rows, &ids, &exchange.spread));
        }
        let passes_copies = *self.delivered(plan) == Spread::Broadcast;
        let inputs = node
            .inputs()
            .iter()
            .map(|&input| self.on_each(input, passes_copies));
        let inputs: Vec<_> = inputs.collect::<Result<_, _>>()?;
        // The others must not even give the row that an aggregate has for no input.
        let busy = match spread(cx, first.request()) {
            Spread::Single => 1,
            _ => MACHINES,
        };
        let mut parts = Parts::default();
        for (machine, part) in parts.iter_mut().enumerate().take(busy) {
            let local = node.with_inputs(inputs.iter().map(|input| input[machine]));
            *part = reference::rows(self.executor, cx, local, &ids)?;
        }
        Ok(parts)
    }

    /// What stands for `input` on each machine. A subquery that runs for each row stays whole.
    fn on_each(&self, input: Plan, passes_copies: bool) -> Result<[Plan; MACHINES], Error> {
        if !self.cx.ask(input, FreeColumns).is_empty() {
            return Ok([input; MACHINES]);
        }
        Ok(self.read(input, passes_copies)?.map(|rows| {
            let rows = rows.into_iter().map(List::from).collect();
            self.cx.add(Values::new(self.ids(input).into(), rows), [])
        }))
    }

    fn check_places(&self, plan: Plan, parts: &Parts, spread: &Spread) -> Result<(), Error> {
        let ids = self.ids(plan);
        let is_in_place = |(machine, rows): (usize, &Vec<Row>)| match spread {
            Spread::Broadcast => *rows == parts[0],
            _ => rows
                .iter()
                .all(|row| home(row, &ids, spread).is_none_or(|home| home == machine)),
        };
        match parts.iter().enumerate().all(is_in_place) {
            true => Ok(()),
            false => Err(Error::source_fault(format_args!(
                "the rows of {} are not spread as {spread:?}",
                self.cx.original(plan).class().name()
            ))),
        }
    }
}

fn placed(rows: Vec<Row>, ids: &[ColumnId], spread: &Spread) -> Parts {
    if *spread == Spread::Broadcast {
        return std::array::from_fn(|_| rows.clone());
    }
    let mut parts = Parts::default();
    for (at, row) in rows.into_iter().enumerate() {
        let machine = home(&row, ids, spread).unwrap_or_else(|| machine_for((at, &row)));
        parts[machine].push(row);
    }
    parts
}

/// The one machine that `spread` allows a row to be on.
fn home(row: &Row, ids: &[ColumnId], spread: &Spread) -> Option<usize> {
    if *spread == Spread::Single {
        return Some(0);
    }
    let value = |column| Some(&row[ids.iter().position(|id| id == column)?]);
    let key: Vec<_> = spread.columns().iter().map(value).collect::<Option<_>>()?;
    (!key.is_empty()).then(|| machine_for((std::mem::discriminant(spread), key)))
}

fn machine_for(key: impl std::hash::Hash) -> usize {
    (FxBuildHasher.hash_one(key) % MACHINES as u64) as usize
}
