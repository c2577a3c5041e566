//! A statement with its values, and the rows that it has left to give.

use std::rc::Rc;
use std::sync::Arc;

use pgwire::messages::data::RowDescription;
use planner_runtime::{Cancellation, Cx};
use ruleplan_engine::{Execution, Row, Stream};
use rules::scalar::Value;

use super::prepared::{Prepared, formats};
use crate::fault::Result;
use crate::server::Shared;
use crate::types::{Format, WireType};

pub(super) struct Portal {
    pub prepared: Rc<Prepared>,
    pub values: Vec<Value>,
    pub formats: Vec<Format>,
    /// Stops its execution, in whichever message that goes on.
    pub flag: Cancellation,
    /// `None` until it is first run.
    pub results: Option<Results>,
    /// Whether it outlasts its transaction, and whether that has committed.
    pub is_held: bool,
    pub is_committed: bool,
}

impl Portal {
    pub fn new(
        prepared: Rc<Prepared>,
        values: Vec<Value>,
        codes: &[i16],
        flag: Cancellation,
    ) -> Result<Self> {
        let formats = match &prepared.columns {
            Some(columns) => formats(codes, columns.len())?,
            None => Vec::new(),
        };
        Ok(Self {
            prepared,
            values,
            formats,
            flag,
            results: None,
            is_held: false,
            is_committed: false,
        })
    }

    pub fn description(&self) -> Option<RowDescription> {
        self.prepared.description(&self.formats)
    }

    /// How each column is sent.
    pub fn encodings(&self) -> Vec<(WireType, Format)> {
        let types = self
            .prepared
            .columns
            .iter()
            .flatten()
            .map(|(_, own)| WireType::of(*own));
        types.zip(self.formats.iter().copied()).collect()
    }

    pub fn memory_held(&self) -> usize {
        match &self.results {
            Some(Results::Running(running)) => {
                running.with_dependent(|_, (execution, _)| execution.memory_held())
            }
            _ => 0,
        }
    }
}

type Open<'a> = (Execution<'a>, Stream<'a>);

self_cell::self_cell!(
    /// An execution, together with the context and the executor that it borrows.
    pub(super) struct Running {
        owner: (Cx, Arc<Shared>),
        #[not_covariant]
        dependent: Open,
    }
);

pub(super) enum Results {
    Listed(std::vec::IntoIter<Row>),
    Running(Running),
}

impl Results {
    pub fn listed(rows: impl IntoIterator<Item = Row>) -> Self {
        Self::Listed(Vec::from_iter(rows).into_iter())
    }

    pub fn next_row(&mut self) -> Result<Option<Row>> {
        let row = match self {
            Self::Listed(rows) => rows.next(),
            Self::Running(running) => running
                .with_dependent_mut(|_, (_, rows)| rows.next())
                .transpose()?,
        };
        if row.is_none() {
            *self = Self::listed([]);
        }
        Ok(row)
    }
}
