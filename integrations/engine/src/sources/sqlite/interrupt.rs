//! Stops a statement that SQLite is working on, which may be long without a row.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use planner_runtime::Cancellation;
use rusqlite::{Connection, InterruptHandle};

use crate::Row;
use crate::error::{Error, Result};

/// How often a wait for rows looks at its flag.
const PATIENCE: Duration = Duration::from_millis(10);

type Batch = Vec<Result<Row>>;

/// Shared by the thread that runs a statement and the one that reads its rows.
#[derive(Clone, Default)]
pub(super) struct Interrupter(Arc<OnceLock<InterruptHandle>>);

impl Interrupter {
    pub fn attach(&self, connection: &Connection) {
        self.0.get_or_init(|| connection.get_interrupt_handle());
    }

    /// The batches as they come. Once `flag` is raised, the next is an error.
    pub fn watch(self, batches: Receiver<Batch>, flag: Option<Cancellation>) -> Watched {
        Watched {
            interrupter: self,
            batches,
            flag,
        }
    }

    fn interrupt(&self) {
        if let Some(handle) = self.0.get() {
            handle.interrupt();
        }
    }
}

pub(super) struct Watched {
    interrupter: Interrupter,
    batches: Receiver<Batch>,
    flag: Option<Cancellation>,
}

impl Iterator for Watched {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        loop {
            let received = self.batches.recv_timeout(PATIENCE);
            match (received, self.flag.iter().any(Cancellation::is_cancelled)) {
                (Err(RecvTimeoutError::Disconnected), _) => return None,
                (Ok(_), true) => return Some(vec![Err(Error::Cancelled)]),
                (Ok(batch), false) => return Some(batch),
                // Again and again, since SQLite forgets one that comes before the statement starts.
                (Err(_), true) => self.interrupter.interrupt(),
                (Err(_), false) => {}
            }
        }
    }
}

/// The next batch, which nobody wants, may be far off.
impl Drop for Watched {
    fn drop(&mut self) {
        self.interrupter.interrupt();
    }
}
