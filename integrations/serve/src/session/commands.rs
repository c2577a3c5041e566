//! The statements that act on the session alone.

use std::rc::Rc;

use pgwire::messages::response::TransactionStatus;

use super::portal::{Portal, Results};
use super::prepared::Prepared;
use super::run::is_write;
use super::{Session, no_portal};
use crate::command::{Assignment, Command, Statement};
use crate::fault::{Fault, Result, state};

impl Session<'_> {
    /// Runs one that gives no rows, and returns its tag.
    pub(super) fn command(&mut self, portal: &Portal) -> Result<&'static str> {
        Ok(match &portal.prepared.statement.command {
            Command::Set {
                assignments,
                is_local,
            } => self.assign(assignments, *is_local).map(|()| "SET")?,
            Command::Reset(Some(name)) => self
                .assign(&[(name.clone(), None)], false)
                .map(|()| "RESET")?,
            Command::Reset(None) => {
                self.context.settings.borrow_mut().reset_all();
                "RESET"
            }
            Command::Begin(modes) => {
                self.assign(modes, true)?;
                self.begin();
                "BEGIN"
            }
            Command::Commit if self.transaction.status != TransactionStatus::Error => self.commit(),
            Command::Commit | Command::Rollback => self.roll_back()?,
            Command::Savepoint(name) => self.add_savepoint(name)?,
            Command::Release(name) => self.release(name)?,
            Command::RollbackTo(name) => self.roll_back_to(name)?,
            Command::Declare { name, is_held } => self.declare(portal, name, *is_held)?,
            Command::Close(Some(name)) => {
                self.portals.remove(name).ok_or_else(|| no_portal(name))?;
                "CLOSE CURSOR"
            }
            Command::Close(None) => {
                self.portals.clear();
                "CLOSE CURSOR ALL"
            }
            Command::Deallocate(Some(name)) => {
                self.statements.get(name)?;
                self.statements.remove(name);
                "DEALLOCATE"
            }
            Command::Deallocate(None) => {
                self.statements.clear();
                "DEALLOCATE ALL"
            }
            Command::DiscardAll if self.transaction.status != TransactionStatus::Idle => {
                let message = "DISCARD ALL cannot run inside a transaction block";
                return Err(Fault::new(state::ACTIVE_TRANSACTION, message));
            }
            Command::DiscardAll => {
                self.portals.clear();
                self.statements.clear();
                self.context.settings.borrow_mut().reset_all();
                "DISCARD ALL"
            }
            _ => return Err(Fault::new(state::INTERNAL, "the statement gives rows")),
        })
    }

    fn assign(&self, assignments: &[Assignment], is_local: bool) -> Result<()> {
        let mut settings = self.context.settings.borrow_mut();
        let mut assignments = assignments.iter();
        assignments.try_for_each(|(name, value)| settings.set(name, value.as_deref(), is_local))
    }

    pub(super) fn show(&self, name: Option<&str>) -> Result<Results> {
        let settings = self.context.settings.borrow();
        Ok(match name {
            Some(name) => Results::listed([vec![settings.get(name)?.into()]]),
            None => Results::listed(
                settings
                    .all()
                    .map(|(name, value)| vec![name.into(), value.into()]),
            ),
        })
    }

    fn declare(&mut self, declaration: &Portal, name: &str, is_held: bool) -> Result<&'static str> {
        if !is_held {
            self.transaction.require_block("DECLARE CURSOR")?;
        }
        if is_write(declaration) {
            return Err(Fault::unsupported("a cursor over a write"));
        }
        let Prepared {
            statement,
            parameters,
            planned,
            ..
        } = &*declaration.prepared;
        let query = Prepared {
            statement: Statement {
                command: Command::Run,
                sql: statement.sql.clone(),
                offset: 0,
            },
            parameters: parameters.clone(),
            columns: planned.as_ref().and_then(|planned| planned.columns()),
            planned: planned.clone(),
        };
        let (values, flag) = (declaration.values.clone(), declaration.flag.clone());
        let mut cursor = Portal::new(Rc::new(query), values, &[], flag)?;
        cursor.results = Some(self.start_rows(&cursor)?);
        cursor.is_held = is_held;
        self.add_portal(name.to_owned(), cursor)
            .map(|()| "DECLARE CURSOR")
    }
}
