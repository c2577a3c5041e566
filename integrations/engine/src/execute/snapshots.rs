//! The state of each source that one execution reads.

use std::cell::RefCell;
use std::sync::Arc;

use rules::catalog::Table;

use super::Execution;
use crate::error::Result;
use crate::source::{Source, attached_source};

/// Each source that has been read, and what it is read through.
#[derive(Default)]
pub(super) struct Snapshots(RefCell<Vec<[Arc<dyn Source>; 2]>>);

impl Execution<'_> {
    /// What this execution reads a table from: its source's [snapshot](Source::snapshot), or else
    /// the source itself.
    pub fn source(&self, table: &Table) -> Result<Arc<dyn Source>> {
        let (source, mut known) = (attached_source(table)?, self.state.snapshots.0.borrow_mut());
        if let Some([_, snapshot]) = known.iter().find(|[own, _]| Arc::ptr_eq(own, source)) {
            return Ok(snapshot.clone());
        }
        let Some(snapshot) = source.snapshot(self.cancellation()) else {
            return Ok(source.clone());
        };
        known.push([source.clone(), snapshot.clone()]);
        Ok(snapshot)
    }
}
