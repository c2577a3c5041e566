//! Runs a portal, and sends its rows as they come.

use std::time::Instant;

use bytes::BytesMut;
use pgwire::messages::data::DataRow;
use pgwire::messages::extendedquery::PortalSuspended;
use pgwire::messages::response::{CommandComplete, EmptyQueryResponse};
use planner_runtime::Cx;
use ruleplan_engine::{Error as EngineError, Execution};
use rules::scalar::Value;
use rules::{PlanText, Query};

use super::Session;
use super::portal::{Portal, Results, Running};
use crate::command::Command;
use crate::fault::{Fault, Result, state};
use crate::server::Shared;
use crate::types::{Format, WireType};

impl Session<'_> {
    /// Goes on with a portal for at most `limit` rows. `describes` is for the simple protocol.
    pub(super) fn execute(
        &mut self,
        portal: &mut Portal,
        limit: Option<u64>,
        describes: bool,
    ) -> Result<()> {
        let prepared = portal.prepared.clone();
        let command = &prepared.statement.command;
        self.transaction.admit(command)?;
        let (mut limit, mut tag) = (limit.filter(|_| prepared.columns.is_some()), None);
        let is_fetch = matches!(command, Command::Fetch { .. });
        if portal.results.is_some() && (prepared.columns.is_none() || is_fetch) {
            return Err(Fault::new(state::WRONG_STATE, "the portal has run already"));
        }
        if portal.results.is_none() {
            portal.results = Some(match command {
                Command::Empty => return self.wire.send(EmptyQueryResponse::new()),
                Command::Run => self.start_rows(portal)?,
                Command::Explain {
                    analyzes,
                    shows_costs,
                } => self.explain(portal, *analyzes, *shows_costs)?,
                Command::Show(name) => self.show(name.as_deref())?,
                Command::Fetch { .. } => Results::listed([]),
                _ => {
                    tag = Some(self.command(portal)?.to_owned());
                    Results::listed([])
                }
            });
        }
        if let Some(description) = describes.then(|| portal.description()).flatten() {
            self.wire.send(description)?;
        }
        let encodings = prepared.columns.is_some().then(|| portal.encodings());
        let count = match command {
            Command::Fetch { name, count, .. } => {
                if limit
                    .take()
                    .is_some_and(|limit| count.is_none_or(|count| count > limit))
                {
                    return Err(Fault::unsupported(
                        "a limit on the rows of FETCH below its own count",
                    ));
                }
                self.fetch(name, *count, encodings.as_deref())?
            }
            _ => self.send_rows(portal, limit, encodings.as_deref())?,
        };
        self.send_warnings()?;
        if limit == Some(count) {
            return self.wire.send(PortalSuspended::new());
        }
        let write = prepared.planned.as_ref().and_then(|planned| planned.write);
        let tag = tag.unwrap_or_else(|| match command {
            Command::Explain { .. } => "EXPLAIN".into(),
            Command::Show(_) => "SHOW".into(),
            Command::Fetch { is_move: true, .. } => format!("MOVE {count}"),
            Command::Fetch { .. } => format!("FETCH {count}"),
            _ => format!("{} {count}", write.unwrap_or("SELECT")),
        });
        self.wire.send(CommandComplete::new(tag))
    }

    fn fetch(
        &mut self,
        name: &str,
        count: Option<u64>,
        encodings: Option<&[(WireType, Format)]>,
    ) -> Result<u64> {
        self.with_portal(name, |session, cursor| {
            if count == Some(0) && encodings.is_some() {
                return Err(Fault::unsupported("fetching the current row again"));
            }
            let oids = |all: &[(WireType, Format)]| {
                all.iter().map(|(own, _)| own.oid()).collect::<Vec<_>>()
            };
            let is_query = matches!(cursor.prepared.statement.command, Command::Run);
            if !is_query
                || encodings.is_some_and(|wanted| oids(wanted) != oids(&cursor.encodings()))
            {
                let message =
                    format!("{name} is not the cursor that this statement was prepared for");
                return Err(Fault::new(state::WRONG_STATE, message));
            }
            session.resume(cursor);
            if cursor.results.is_none() {
                cursor.results = Some(session.start_rows(cursor)?);
            }
            session.send_rows(cursor, count, encodings)
        })
    }

    /// Counts the rows, and sends them if they have encodings.
    fn send_rows(
        &mut self,
        portal: &mut Portal,
        limit: Option<u64>,
        encodings: Option<&[(WireType, Format)]>,
    ) -> Result<u64> {
        let mut count = 0;
        while limit != Some(count)
            && let Some(results) = &mut portal.results
            && let Some(row) = results.next_row()?
        {
            count += 1;
            let Some(encodings) = encodings else { continue };
            // Values may share their memory, which their encodings do not.
            let (bytes, max_bytes) = (Value::footprint_of(&row), self.shared.limits.memory_bytes);
            if bytes > max_bytes {
                return Err(EngineError::MemoryLimit(max_bytes).into());
            }
            let mut data = BytesMut::with_capacity(bytes);
            for (value, (wire, format)) in row.iter().zip(encodings) {
                wire.write(value, *format, &mut data)?;
            }
            self.wire.send(DataRow::new(data, encodings.len() as i16))?;
        }
        Ok(count)
    }

    /// The portal's plan, in a context of its own.
    fn open(&self, portal: &Portal) -> Result<(Cx, Query)> {
        let plan = self.choose(&portal.prepared, &portal.values, &portal.flag)?;
        let cx = self.shared.plans.planner().context();
        let query = plan.open(&cx)?;
        Ok((cx, query))
    }

    fn execution<'a>(&self, shared: &'a Shared, cx: &'a Cx, portal: &Portal) -> Execution<'a> {
        let held: usize = self.portals.values().map(Portal::memory_held).sum();
        (shared.executor.start(cx))
            .with_values(&portal.values)
            .with_cancellation(portal.flag.clone())
            .with_memory_limit(shared.limits.memory_bytes.saturating_sub(held))
    }

    pub(super) fn start_rows(&mut self, portal: &Portal) -> Result<Results> {
        let (cx, query) = self.open(portal)?;
        if is_write(portal) {
            self.check_writable()?;
            let shared = self.shared.clone();
            // The changes are made at the start, and stay even if their rows then fail.
            let mut rows = self
                .execution(&shared, &cx, portal)
                .query(&query)?
                .peekable();
            if rows.peek().is_some() {
                self.note_change();
            }
            return Ok(Results::listed(rows.collect::<Result<Vec<_>, _>>()?));
        }
        let running = Running::try_new((cx, self.shared.clone()), |(cx, shared)| {
            let execution = self.execution(shared, cx, portal);
            execution.query(&query).map(|rows| (execution, rows))
        });
        Ok(Results::Running(running?))
    }

    fn explain(&mut self, portal: &Portal, analyzes: bool, shows_costs: bool) -> Result<Results> {
        let (cx, query) = self.open(portal)?;
        let (mut text, mut footer) = (PlanText::new(&cx, query.plan), None);
        if shows_costs {
            text = text.with_estimates();
        }
        if analyzes {
            if is_write(portal) {
                self.check_writable()?;
            }
            let (start, shared) = (Instant::now(), self.shared.clone());
            let execution = self.execution(&shared, &cx, portal);
            let actual = execution.analyze(&query);
            // A write's root is counted from when its changes are made.
            let changed = execution
                .actual_rows(query.plan)
                .filter(|_| is_write(portal));
            if changed.is_some_and(|rows| rows > 0 || actual.is_err()) {
                self.note_change();
            }
            let rows = actual?.by_line(&cx, query.plan);
            footer = Some(format!(
                "Execution Time: {:.3} ms",
                start.elapsed().as_secs_f64() * 1e3
            ));
            text = text.annotated(move |plan| match rows(plan) {
                Some(rows) => format!("actual rows={rows}"),
                None => "not run here".to_owned(),
            });
        }
        let text = text.to_string();
        let lines = text.lines().chain(footer.as_deref());
        Ok(Results::listed(lines.map(|line| vec![line.into()])))
    }
}

pub(super) fn is_write(portal: &Portal) -> bool {
    portal
        .prepared
        .planned
        .as_ref()
        .is_some_and(|planned| planned.write.is_some())
}
