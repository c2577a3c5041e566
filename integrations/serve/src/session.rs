//! One client's conversation: the messages of the simple and the extended protocol.

mod commands;
mod portal;
mod prepared;
mod run;
mod startup;
mod transaction;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use pgwire::messages::PgWireFrontendMessage as Frontend;
use pgwire::messages::data::{NoData, ParameterDescription};
use pgwire::messages::extendedquery::{
    Bind, BindComplete, Close, CloseComplete, Describe, Parse, ParseComplete,
    TARGET_TYPE_BYTE_PORTAL as PORTAL, TARGET_TYPE_BYTE_STATEMENT as STATEMENT,
};
use pgwire::messages::response::{ErrorResponse, NoticeResponse, ReadyForQuery, TransactionStatus};
use pgwire::messages::startup::ParameterStatus;
use planner_runtime::Cancellation;

use crate::command;
use crate::context::Context;
use crate::fault::{Fault, Result, state};
use crate::limits::{MAX_PORTALS, shorter};
use crate::server::Shared;
use crate::settings::Settings;
use crate::wire::{Received, Wire};
use portal::Portal;
use prepared::Statements;
use transaction::Transaction;

pub(crate) struct Session<'w> {
    shared: Arc<Shared>,
    context: Rc<Context>,
    wire: &'w mut Wire,
    statements: Statements,
    /// Cursors are among them. The unnamed portal has the empty name.
    portals: HashMap<String, Portal>,
    transaction: Transaction,
    /// The settings as the client knows them.
    reported: Option<Settings>,
    /// After an error in the extended protocol, messages are dropped until the next `Sync`.
    is_skipping: bool,
}

impl Session<'_> {
    /// Answers messages until the client leaves. The error is fatal.
    pub fn serve(mut self) -> Result<()> {
        loop {
            self.context.link.start_waiting(self.idle_time());
            let (is_last, outcome) = match self.wire.receive(self.shared.limits.message_bytes)? {
                Received::Message(Frontend::Terminate(_)) => return Ok(()),
                Received::Message(Frontend::Sync(_)) => (true, Ok(())),
                _ if self.is_skipping => continue,
                Received::Message(Frontend::Query(query)) => {
                    (true, self.simple_query(&query.query))
                }
                Received::Message(message) => (false, self.extended(message)),
                Received::Refused {
                    is_simple_query,
                    cause,
                } => (is_simple_query, Err(cause)),
            };
            self.is_skipping = outcome.is_err() && !is_last;
            if let Err(fault) = outcome {
                self.fail(fault)?;
            }
            if is_last {
                self.become_ready()?;
            }
        }
    }

    fn simple_query(&mut self, text: &str) -> Result<()> {
        self.statements.remove("");
        self.portals.remove("");
        for statement in command::split(text)? {
            let flag = self.start_running();
            let prepared = Rc::new(self.prepare(statement, &[], &flag)?);
            if !prepared.parameters.is_empty() {
                let message = "a statement with parameters needs the extended protocol";
                return Err(Fault::new(state::UNDEFINED_PARAMETER, message));
            }
            let mut portal = Portal::new(prepared, Vec::new(), &[], flag)?;
            self.execute(&mut portal, None, true)?;
        }
        Ok(())
    }

    fn extended(&mut self, message: Frontend) -> Result<()> {
        match message {
            Frontend::Parse(parse) => self.parse(parse),
            Frontend::Bind(bind) => self.bind(bind),
            Frontend::Describe(describe) => self.describe(describe),
            Frontend::Execute(execute) => {
                let limit = u64::try_from(execute.max_rows)
                    .ok()
                    .filter(|limit| *limit > 0);
                self.with_portal(&execute.name.unwrap_or_default(), |session, portal| {
                    session.resume(portal);
                    session.execute(portal, limit, false)
                })
            }
            Frontend::Close(close) => self.close(close),
            Frontend::Flush(_) => self.wire.flush(),
            // What a client had under way when its COPY was refused.
            _ => Ok(()),
        }
    }

    fn parse(&mut self, parse: Parse) -> Result<()> {
        let name = parse.name.unwrap_or_default();
        if name.is_empty() {
            self.statements.remove("");
        }
        let Ok([statement]) = <[_; 1]>::try_from(command::split(&parse.query)?) else {
            return Err(Fault::new(
                state::SYNTAX,
                "a prepared statement cannot have several commands",
            ));
        };
        let flag = self.start_running();
        let prepared = self.prepare(statement, &parse.type_oids, &flag)?;
        let bytes = name.len() + parse.query.len() + 4 * prepared.parameters.len();
        self.statements.add(name, prepared, bytes)?;
        self.wire.send(ParseComplete::new())
    }

    fn bind(&mut self, bind: Bind) -> Result<()> {
        let prepared = self
            .statements
            .get(&bind.statement_name.unwrap_or_default())?;
        self.transaction.admit(&prepared.statement.command)?;
        let values = prepared.read_values(&bind.parameters, &bind.parameter_format_codes)?;
        let formats = &bind.result_column_format_codes;
        let portal = Portal::new(prepared, values, formats, Cancellation::new())?;
        self.add_portal(bind.portal_name.unwrap_or_default(), portal)?;
        self.wire.send(BindComplete::new())
    }

    fn describe(&mut self, describe: Describe) -> Result<()> {
        let name = describe.name.unwrap_or_default();
        let description = match describe.target_type {
            STATEMENT => {
                let prepared = self.statements.get(&name)?;
                let types = prepared.parameters.iter().map(|(wire, _)| wire.oid());
                self.wire.send(ParameterDescription::new(types.collect()))?;
                prepared.description(&[])
            }
            PORTAL => self
                .portals
                .get(&name)
                .ok_or_else(|| no_portal(&name))?
                .description(),
            _ => {
                return Err(Fault::protocol(
                    "only a statement or a portal can be described",
                ));
            }
        };
        match description {
            Some(description) => self.wire.send(description),
            None => self.wire.send(NoData::new()),
        }
    }

    fn close(&mut self, close: Close) -> Result<()> {
        let name = close.name.unwrap_or_default();
        match close.target_type {
            STATEMENT => self.statements.remove(&name),
            PORTAL => drop(self.portals.remove(&name)),
            _ => {
                return Err(Fault::protocol(
                    "only a statement or a portal can be closed",
                ));
            }
        }
        self.wire.send(CloseComplete::new())
    }

    fn add_portal(&mut self, name: String, portal: Portal) -> Result<()> {
        if !name.is_empty() && self.portals.contains_key(&name) {
            return Err(Fault::new(
                state::DUPLICATE_CURSOR,
                format!("the portal {name} exists already"),
            ));
        }
        if !name.is_empty() && self.portals.len() >= MAX_PORTALS {
            let message =
                format!("the session is at its limit of {MAX_PORTALS} portals and cursors");
            return Err(Fault::new(state::LIMIT_EXCEEDED, message));
        }
        self.portals.insert(name, portal);
        Ok(())
    }

    /// A portal whose work fails is closed, so that what is left of it never passes for its end.
    fn with_portal<T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self, &mut Portal) -> Result<T>,
    ) -> Result<T> {
        let (name, mut portal) = self
            .portals
            .remove_entry(name)
            .ok_or_else(|| no_portal(name))?;
        let outcome = work(self, &mut portal)?;
        self.portals.insert(name, portal);
        Ok(outcome)
    }

    fn start_running(&self) -> Cancellation {
        let flag = Cancellation::new();
        self.context
            .link
            .start_running(flag.clone(), self.statement_time());
        flag
    }

    fn resume(&self, portal: &Portal) {
        self.context
            .link
            .start_running(portal.flag.clone(), self.statement_time());
    }

    fn statement_time(&self) -> std::time::Duration {
        let own = self.context.settings.borrow().time("statement_timeout");
        shorter(own, self.shared.limits.statement_time)
    }

    fn idle_time(&self) -> std::time::Duration {
        let own = self
            .context
            .settings
            .borrow()
            .time(match self.transaction.status {
                TransactionStatus::Idle => "idle_session_timeout",
                _ => "idle_in_transaction_session_timeout",
            });
        shorter(own, self.shared.limits.idle_time)
    }

    fn fail(&mut self, fault: Fault) -> Result<()> {
        // A statement that was stopped knows only that it was, and not why.
        let fault = self
            .context
            .link
            .interruption()
            .filter(|_| !fault.is_fatal)
            .unwrap_or(fault);
        if fault.is_fatal {
            return Err(fault);
        }
        let fault = self.abort(fault);
        self.send_warnings()?;
        self.wire.send(ErrorResponse::new(fault.fields("ERROR")))
    }

    fn send_warnings(&mut self) -> Result<()> {
        let warnings = self.context.warnings.take();
        if warnings.is_empty()
            || self.context.settings.borrow().get("client_min_messages")? == "error"
        {
            return Ok(());
        }
        let mut notices = warnings
            .iter()
            .map(|warning| NoticeResponse::new(warning.fields("WARNING")));
        notices.try_for_each(|notice| self.wire.send(notice))
    }

    fn become_ready(&mut self) -> Result<()> {
        if self.transaction.status == TransactionStatus::Idle {
            self.end_transaction(true);
        }
        self.send_warnings()?;
        let settings = self.context.settings.borrow().clone();
        for (name, value) in settings.news(self.reported.as_ref()) {
            self.wire
                .send(ParameterStatus::new(name.into(), value.into()))?;
        }
        self.reported = Some(settings);
        self.wire.send(ReadyForQuery::new(self.transaction.status))
    }
}

fn no_portal(name: &str) -> Fault {
    Fault::new(
        state::UNDEFINED_CURSOR,
        format!("there is no portal or cursor \"{name}\""),
    )
}
