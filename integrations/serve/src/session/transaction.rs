//! Transaction blocks. They undo settings and close cursors, but no source can undo a write. So a
//! rollback over a write is an error that says so, and never a success.

use pgwire::messages::response::TransactionStatus as Status;

use super::Session;
use crate::command::Command;
use crate::fault::{Fault, Result, state};
use crate::limits::{MAX_NAME_BYTES, MAX_SAVEPOINTS};
use crate::settings::Settings;

/// Outside a block, it is that of the statements up to the next `Sync`.
pub(super) struct Transaction {
    pub status: Status,
    /// The settings at its start.
    settings: Settings,
    /// How many of its statements have changed rows.
    changes: usize,
    savepoints: Vec<Savepoint>,
}

struct Savepoint {
    name: String,
    settings: Settings,
    changes: usize,
}

impl Transaction {
    pub fn new(settings: Settings) -> Self {
        Self {
            status: Status::Idle,
            settings,
            changes: 0,
            savepoints: Vec::new(),
        }
    }

    /// A failed block takes only what ends it.
    pub fn admit(&self, command: &Command) -> Result<()> {
        let ends = matches!(
            command,
            Command::Commit | Command::Rollback | Command::RollbackTo(_) | Command::Empty
        );
        if self.status == Status::Error && !ends {
            let message = "the transaction has failed, so statements are ignored until ROLLBACK";
            return Err(Fault::new(state::FAILED_TRANSACTION, message));
        }
        Ok(())
    }

    pub fn require_block(&self, what: &str) -> Result<()> {
        if self.status == Status::Idle {
            return Err(Fault::new(
                state::NO_TRANSACTION,
                format!("{what} needs a transaction block"),
            ));
        }
        Ok(())
    }

    fn savepoint(&self, name: &str) -> Result<usize> {
        self.require_block("a savepoint")?;
        let found = self.savepoints.iter().rposition(|own| own.name == name);
        found.ok_or_else(|| {
            Fault::new(
                state::UNDEFINED_SAVEPOINT,
                format!("there is no savepoint {name}"),
            )
        })
    }
}

fn changes_remain(statements: usize) -> String {
    format!("the changes of {statements} statement(s) remain, since a write takes effect at once")
}

fn rolled_back(changes: usize) -> Result<&'static str> {
    match changes {
        0 => Ok("ROLLBACK"),
        _ => Err(Fault::new(
            state::UNSUPPORTED,
            format!("cannot roll back: {}", changes_remain(changes)),
        )),
    }
}

impl Session<'_> {
    pub(super) fn begin(&mut self) {
        if self.transaction.status != Status::Idle {
            self.context.warn(Fault::new(
                state::ACTIVE_TRANSACTION,
                "there is already a transaction in progress",
            ));
        }
        self.transaction.status = Status::Transaction;
    }

    pub(super) fn commit(&mut self) -> &'static str {
        self.warn_outside_block();
        self.end_transaction(true);
        "COMMIT"
    }

    pub(super) fn roll_back(&mut self) -> Result<&'static str> {
        self.warn_outside_block();
        let changes = self.transaction.changes;
        self.end_transaction(false);
        rolled_back(changes)
    }

    fn warn_outside_block(&self) {
        if self.transaction.status == Status::Idle {
            self.context.warn(Fault::new(
                state::NO_TRANSACTION,
                "there is no transaction in progress",
            ));
        }
    }

    pub(super) fn end_transaction(&mut self, commits: bool) {
        let mut settings = self.context.settings.borrow_mut();
        match commits {
            true => settings.commit(),
            false => *settings = self.transaction.settings.clone(),
        }
        self.transaction = Transaction::new(settings.clone());
        self.portals.retain(|_, portal| {
            portal.is_committed |= commits;
            portal.is_held && portal.is_committed
        });
    }

    /// Fails the transaction, and gives the error as the client is to get it.
    pub(super) fn abort(&mut self, mut fault: Fault) -> Fault {
        if self.transaction.status != Status::Idle {
            self.transaction.status = Status::Error;
            return fault;
        }
        // Here PostgreSQL would roll back without being asked.
        if self.transaction.changes > 0 {
            fault.message = format!(
                "{}; {}",
                fault.message,
                changes_remain(self.transaction.changes)
            );
        }
        self.end_transaction(false);
        fault
    }

    pub(super) fn add_savepoint(&mut self, name: &str) -> Result<&'static str> {
        self.transaction.require_block("a savepoint")?;
        if self.transaction.savepoints.len() >= MAX_SAVEPOINTS || name.len() > MAX_NAME_BYTES {
            let message = format!(
                "the limit is {MAX_SAVEPOINTS} savepoints, with names of {MAX_NAME_BYTES} bytes"
            );
            return Err(Fault::new(state::LIMIT_EXCEEDED, message));
        }
        self.transaction.savepoints.push(Savepoint {
            name: name.to_owned(),
            settings: self.context.settings.borrow().clone(),
            changes: self.transaction.changes,
        });
        Ok("SAVEPOINT")
    }

    pub(super) fn release(&mut self, name: &str) -> Result<&'static str> {
        let at = self.transaction.savepoint(name)?;
        self.transaction.savepoints.truncate(at);
        Ok("RELEASE")
    }

    pub(super) fn roll_back_to(&mut self, name: &str) -> Result<&'static str> {
        let transaction = &mut self.transaction;
        let at = transaction.savepoint(name)?;
        let tag = rolled_back(transaction.changes - transaction.savepoints[at].changes)?;
        self.context
            .settings
            .replace(transaction.savepoints[at].settings.clone());
        transaction.savepoints.truncate(at + 1);
        transaction.status = Status::Transaction;
        Ok(tag)
    }

    pub(super) fn check_writable(&self) -> Result<()> {
        match self
            .context
            .settings
            .borrow()
            .get("transaction_read_only")?
        {
            "on" => Err(Fault::new(
                state::READ_ONLY,
                "a read-only transaction cannot write",
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn note_change(&mut self) {
        if self.transaction.status != Status::Idle && self.transaction.changes == 0 {
            let message = "the write has taken effect at once, and no ROLLBACK can undo it";
            self.context.warn(Fault::new(state::WARNING, message));
        }
        self.transaction.changes += 1;
    }
}
