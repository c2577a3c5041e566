//! Long lists of conditions that grow a few at a time.
//!
//! Merging a stack of filters makes a list for each, a little longer than the one before, and only
//! the last is ever read. So they share one log, and a list is copied out of it when first read.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashSet;

use crate::scalar::Expr;

/// Distinct conditions. It only grows.
struct Log {
    items: Vec<Expr>,
    members: FxHashSet<Expr>,
}

/// The first conditions of a log.
pub(super) struct Prefix {
    log: Arc<Mutex<Log>>,
    length: usize,
    copy: OnceLock<Vec<Expr>>,
}

impl Prefix {
    /// The whole of a new log.
    pub fn of(distinct: &[Expr]) -> Self {
        let log = Log {
            items: distinct.to_vec(),
            members: distinct.iter().cloned().collect(),
        };
        Self::new(Arc::new(Mutex::new(log)), distinct.len())
    }

    fn new(log: Arc<Mutex<Log>>, length: usize) -> Self {
        let copy = OnceLock::new();
        Self { log, length, copy }
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    pub fn items(&self) -> &[Expr] {
        self.copy
            .get_or_init(|| self.log().items[..self.length].to_vec())
    }

    /// These conditions and then the new ones among `more`, each of which is shown to `added`.
    pub fn extended(&self, more: &[Expr], mut added: impl FnMut(&Expr)) -> Self {
        let mut log = self.log();
        if log.items.len() > self.length {
            // Another list has gone on from here.
            drop(log);
            return Self::of(self.items()).extended(more, added);
        }
        for item in more {
            if log.members.insert(item.clone()) {
                log.items.push(item.clone());
                added(item);
            }
        }
        Self::new(Arc::clone(&self.log), log.items.len())
    }
}
